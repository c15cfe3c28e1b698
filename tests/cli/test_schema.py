"""The JSON Schema says what the parser does."""

import json
import re

import jsonschema
import pytest

from support.tool import PROJECT

SCHEMA = json.loads((PROJECT / "packaging/recipe.schema.json").read_text())
KEYS = [key for key in SCHEMA["properties"] if key != "$schema"]
LINES = [["a", 1], "a", [], [" "], [["a"]], [True], {"a": "b"}, ["a\nb"]]
WORDS = [["a", 1, ""], [], "a b", [["a"]], [None]]
FLAG = [True, False, "yes", 1]
# Each key's values, good and bad. The schema leaves out only the names of GPUs, and what one key means for another.
VALUES = {
    "name": ["my app", "a/b", ".a", "-a", "", "a" * 200, "a" * 201],
    "arch": ["amd64", "arm64", "riscv"],
    "driver": [535, "535.104.05", "R535", "535.x", "12.4", 12.4, "latest", True],
    "toolkit": [12, 12.4, "v12.4.1", "12.*", "cuda.run", "a/b", "redistrib_12.4.1.json", "newest", "12..4", -1, ["12"]],
    "toolkit_from": ["conda-forge", "nvidia", "debian"],
    "cudnn": [True, False, 9, "8.9", "cudnn.tar.xz", "newest", {}],
    "gpus": [["H100", "sm_80", 8.6], "A100", [], [["A100"]], {}],
    "compat": FLAG,
    "flavor": ["base", "runtime", "devel", "full"],
    "components": ["nvcc", ["nvcc", "rdma"], ["cudnn"], [1]],
    "base": ["slim", "docker://ubuntu", "oci:image", "oci:", "ubuntu:18.04"],
    "as_of": ["2022-08-22", "2022-8-2", "2022/08/22", "2022-13-01", "22.08.2022", 2022],
    **dict.fromkeys(["apt", "channels", "conda", "pip", "accept"], LINES),
    "bytecode": FLAG,
    "files": [{"/app": "."}, {"/a/../b": "."}, {"": "."}, {"/app": ""}, ["."]],
    "run": ["make", ["a\nb", {"sh": "a", "inputs": ["b"]}], [{"inputs": []}], [{"sh": "a", "cwd": "b"}], [1]],
    "env": [{"A_1": "", "B": 1, "C": True}, {"1A": ""}, {"A": []}, ["A=1"]],
    "labels": [{"a.b": "c"}, {"": "c"}, {"a": None}],
    "workdir": ["/app", "app", "/a/.."],
    "user": ["me:users", 1000, "", []],
    "entrypoint": WORDS,
    "cmd": WORDS,
}


def refusal(cudabox, recipe):
    """The parser's message, or None. With no lock, --locked stops the command as soon as the recipe is read."""
    message = cudabox("lock", "--locked", cudabox.recipe(recipe), status=2).stderr
    return None if "--locked forbids" in message else message


def test_it_is_a_valid_schema_that_admits_the_ready_recipes():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    recipes = [path for path in (PROJECT / "recipes").glob("*.json") if not path.name.endswith(".lock.json")]
    assert recipes
    for path in recipes:
        jsonschema.validate(json.loads(path.read_text()), SCHEMA)


@pytest.mark.parametrize(
    "recipe, names",
    [
        ({"?" * 20: 1}, KEYS),
        ({"components": "?" * 20}, SCHEMA["definitions"]["component"]["enum"]),
        ({"flavor": "?" * 20}, SCHEMA["properties"]["flavor"]["enum"]),
        ({"arch": "?" * 20}, SCHEMA["properties"]["arch"]["enum"]),
        ({"toolkit_from": "?" * 20}, SCHEMA["properties"]["toolkit_from"]["enum"]),
        ({"base": "?" * 20}, SCHEMA["properties"]["base"]["anyOf"][0]["enum"]),
    ],
)
def test_both_know_the_same_names(cudabox, recipe, names):
    known = re.search(r"(?:the known ones are|a base is) (.*?)(?:, or any|$)", refusal(cudabox, recipe), re.M)[1]
    assert known.split(", ") == names


@pytest.mark.parametrize("key", KEYS)
def test_both_judge_values_alike(cudabox, key):
    verdicts = set()
    for value in VALUES[key]:
        recipe = {"driver": "535", key: value}
        verdict = jsonschema.Draft7Validator(SCHEMA).is_valid(recipe)
        assert verdict == (refusal(cudabox, recipe) is None), recipe
        verdicts.add(verdict)
    assert verdicts == {True, False}


def test_both_need_a_toolkit_or_a_driver(cudabox):
    assert refusal(cudabox, {"cudnn": True}) and not jsonschema.Draft7Validator(SCHEMA).is_valid({"cudnn": True})
