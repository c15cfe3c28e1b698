"""Recipes, environment files and requirements as people really save them."""

import json

import pytest

RECIPE = """{
  "toolkit": "12.9",
  "cudnn": "9",
  "gpus": ["H100"],
  "channels": ["./channel"]
}
"""
ENVIRONMENT = """name: paper  # für das Experiment
channels:
  - ./channel
  - conda-forge
dependencies:
  - cuda-version=12.9
  - cudnn=9
"""
REQUIREMENTS = "# für das Experiment\ntorch==2.8.0\nnumpy >= 1.21\ncudnn==9\n"

SAVED = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "loose ends": lambda text: ("\n" + text.replace("\n", "  \n").rstrip()).encode(),
    "letter case": lambda text: text.replace("cudnn", "CUDNN").replace("H100", "h100").replace("torch", "Torch").encode(),
    "v": lambda text: text.replace("12.9", "v12.9").replace("2.8.0", "v2.8.0").encode(),
}
PASTED = {"web page": lambda text: text.replace(" ", "\u00a0").replace("=", "\u200b=").encode()}


def write(folder, name, data):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(data)
    return folder / name


@pytest.mark.parametrize("name, text", [("app.json", RECIPE), ("environment.yml", ENVIRONMENT)], ids=["recipe", "environment"])
def test_every_form_gives_the_same_lock(small, cudabox, tmp_path, name, text):
    small.channel.add("cudnn", "9.13.0")
    cudabox.env["CUDABOX_MIRROR_CONDA_FORGE"] = str(small.channel)

    def lock(folder, data):
        path, recipe = write(tmp_path / folder, name, data), tmp_path / folder / "app.json"
        (path.parent / "channel").symlink_to(small.channel.folder)
        if path != recipe:
            cudabox("init", path, "-o", recipe)
        cudabox("lock", recipe)
        return recipe.with_suffix(".lock.json").read_text()

    clean = lock("clean", text.encode())
    assert json.loads(clean)["target"]["cudnn"] == "9.13.0"
    for form, save in (SAVED | ({} if text is RECIPE else PASTED)).items():
        assert lock(f"我的 {form}", save(text)) == clean, form


def test_every_form_of_requirements_gives_the_same_recipe(cudabox, tmp_path):
    """The lock ignores the case of a package's name, as the test above shows."""
    expected = {"driver": "570", "toolkit": "12.8", "cudnn": "9", "conda": ["cudnn=9", "python=3.12"]}
    for form, save in (SAVED | PASTED).items():
        path = write(tmp_path / f"我的 {form}", "Requirements.TXT", save(REQUIREMENTS))
        recipe = json.loads(cudabox("init", path, "-o", "-").stdout.lower())
        assert recipe == expected | {"pip": ["torch==2.8.0", "numpy >= 1.21"]}, form


@pytest.mark.parametrize(
    "name, text, line, marked, cause",
    [
        ("r.json", '{\n"toolkit": “12.4”}', 2, "“", "curly quote"),
        ("r.json", '{\n"toolkit": 12,\n}', 2, ",", "trailing comma"),
        ("r.json", '{"toolkit": 12\n/* mine */}', 2, "/*", "no comments"),
        ("r.json", '```json\n{"toolkit": 12}\n```', 1, "```", "Markdown"),
        ("e.yml", "dependencies:\n  - “python=3.8”", 2, "“", "curly quote"),
        ("e.yml", "channels: [a, ‘pytorch’]\ndependencies: [a]", 1, "‘", "curly quote"),
        ("e.yml", "dependencies:\n  - python=3.8,\n  - numpy", 2, "python", "comma"),
        ("e.yml", "dependencies:\n  - python=3.8  // mine", 2, "//", "starts with `#`"),
        ("e.yml", "dependencies:\n\t- python", 2, "", "tab"),
        ("e.yml", "```yaml\ndependencies: [a]\n```", 1, "```", "Markdown"),
        ("r.txt", "a\n“numpy==1.2”", 2, "“", "curly quote"),
        ("r.txt", "a\n'numpy==1.2'", 2, "'", "quotes"),
        ("r.txt", "a\nnumpy==1.2,", 2, "numpy", "comma"),
        ("r.txt", "a\nnumpy // mine", 2, "//", "starts with `#`"),
        ("r.txt", "a\nnumpy≥1.2", 2, "≥", ">="),
        ("r.txt", "a\n–e ./ops", 2, "–", "long dash"),
        ("r.txt", "a\nnumpy=1.2", 2, "numpy", "`==`"),
    ],
)
def test_a_slip_gets_its_line_a_caret_and_the_cause(cudabox, tmp_path, name, text, line, marked, cause):
    write(tmp_path, name, text.encode())
    message, excerpt, caret = cudabox("lock" if name == "r.json" else "init", name, status=2).stderr.splitlines()[:3]
    assert message.startswith(f"error: {name}:{line}:") and cause in message
    assert caret.strip() == "^" and excerpt[caret.index("^") :].startswith(marked)
    assert not (tmp_path / "recipe.json").exists()
