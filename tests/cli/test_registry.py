"""Pushing to and pulling from registries, with the habits in which real ones differ."""

import json
import random
import shutil
import time
from contextlib import ExitStack
from email.utils import formatdate

import pytest

from support.channel import File
from support.registry import write_login
from support.server import make_certificate
from support.small import SmallBuilds
from support.standin_registry import INDEX, StandinRegistry, digest_of
from support.tool import Tool

PASSWORD = "pusher:s3cret"


@pytest.fixture(scope="module")
def app(tmp_path_factory, small_archive):
    """An output folder."""
    tool = Tool(tmp_path_factory.mktemp("app"), cache=tmp_path_factory.mktemp("cache"))
    tool.env |= small_archive.env()
    SmallBuilds(tool).attempt()
    return tool.folder / "out/app"


@pytest.fixture
def start(cudabox, tmp_path):
    """Starts a registry. Nobody is logged in to it."""
    cudabox.env |= write_login(tmp_path / "login")
    with ExitStack() as running:
        yield lambda name="registry", **habits: running.enter_context(StandinRegistry(tmp_path / name, **habits))


@pytest.fixture
def push(cudabox, app):
    def push(registry, name="app:1", **options):
        result = cudabox("push", app, registry.reference(name), "--json", "--no-attach", **options)
        if result.returncode == 0:
            assert digest_of(registry.manifests[tuple(name.split(":"))][1]) == digest_in(app)
        return json.loads(result.stdout) if result.returncode == 0 else result.stderr

    return push


@pytest.fixture
def pull(cudabox):
    """Gives the digest of what arrived, or the error."""

    def pull(reference, *args, **options):
        result = cudabox("show", reference, "--json", *args, **options)
        return json.loads(result.stdout)["digest"] if result.returncode == 0 else result.stderr

    return pull


def digest_in(folder):
    return json.loads((folder / "report.json").read_text())["digest"]


def test_an_image_comes_back_as_it_went_and_travels_once(start, push, pull, app):
    registry = start()
    first = push(registry)
    pinned = f"{registry.host}/app@{digest_in(app)}"
    assert first["places"] == [f"docker://{pinned}"]
    assert f"docker run --rm -it --gpus all {pinned}" in first["run"]
    assert first["sent"] == registry.received()
    assert push(registry, "app:2")["sent"] == len(registry.manifests["app", "2"][1])

    assert pull(registry.reference()) == digest_in(app)
    registry.requests.clear()
    assert pull(f"docker://{pinned}") == pull(registry.reference(), "--offline") == digest_in(app)
    assert not registry.requests


@pytest.mark.parametrize(
    "habits",
    [
        {"auth": "basic"},
        {"auth": "bearer"},
        {"auth": "bearer", "token_key": "access_token", "first_scope_only": True},
        {"auth": "bearer", "token_uses": 9},
        {"digest_header": False},
    ],
    ids=str,
)
@pytest.mark.threads
def test_ways_of_logging_in(start, push, pull, app, tmp_path, habits):
    registry = start(password=PASSWORD, **habits)
    write_login(tmp_path / "login", {registry.host: PASSWORD})
    push(registry)
    assert pull(registry.reference()) == digest_in(app)


def test_anonymous_tokens_serve_public_images(start, pull):
    registry = start(auth="bearer")
    image = registry.put_image("library/os", "latest", {"a": "b"})
    assert pull(registry.reference("library/os")) == image["digest"]


@pytest.mark.parametrize("auth", ["basic", "bearer"])
def test_a_refusal_says_where_the_credentials_came_from(start, push, tmp_path, auth):
    registry = start(auth=auth, password=PASSWORD)
    assert f"log in with `docker login {registry.host}`" in push(registry, status=1)
    write_login(tmp_path / "login", {registry.host: "pusher:outdated"})
    message = push(registry, status=1)
    assert "401" in message and "login/config.json" in message and "outdated" not in message


@pytest.mark.parametrize("oauth", [True, False])
def test_an_identity_token_is_exchanged(start, push, tmp_path, oauth):
    registry = start(auth="bearer", password=oauth and PASSWORD, identity_token="a+b&c", oauth=oauth)
    write_login(tmp_path / "login", auths={registry.host: {"identitytoken": "a+b&c"}})
    push(registry)
    assert [request.method for request in registry.seen("/token")] == (["POST"] if oauth else ["POST", "GET"])


@pytest.mark.parametrize("variable", ["XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"])
def test_podmans_files_go_by_the_longest_namespace(start, push, tmp_path, variable):
    registry = start(auth="basic", password=PASSWORD)
    keys = {"": "a:b", "/lab": PASSWORD, "/lab/a": "c:d", "/lab/app/deeper": "e:f"}
    write_login(tmp_path / "podman/containers", {registry.host + key: pair for key, pair in keys.items()})
    (tmp_path / "podman/containers/config.json").rename(tmp_path / "podman/containers/auth.json")
    push(registry, "lab/app:1", env={variable: str(tmp_path / "podman")})


def test_credential_helpers(cudabox, start, push, tmp_path):
    registry = start(auth="basic", password=PASSWORD)
    answers = {
        "knows": f"""[ "$1 $(cat)" = "get {registry.host}" ] && echo '{{"Username": "pusher", "Secret": "s3cret"}}'""",
        "empty": "echo credentials not found in native keychain; exit 1",
        "locked": "echo the keyring is locked >&2; exit 1",
    }
    for name, script in answers.items():
        (tmp_path / f"docker-credential-{name}").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / f"docker-credential-{name}").chmod(0o755)
    cudabox.env["PATH"] += f":{tmp_path}"
    write_login(tmp_path / "login", {registry.host: "a:b"}, credsStore="locked", credHelpers={registry.host: "knows"})
    push(registry)
    write_login(tmp_path / "login", {f"https://{registry.host}/v1/": PASSWORD}, credsStore="empty")
    push(registry)
    write_login(tmp_path / "login", credsStore="locked")
    assert "the keyring is locked" in push(registry, status=1)


def test_no_credential_reaches_the_storage_host(start, push, pull, app, tmp_path):
    storage = start("storage")
    registry = start(auth="bearer", password=PASSWORD, storage=storage)
    write_login(tmp_path / "login", {registry.host: PASSWORD})
    push(registry)
    assert pull(registry.reference()) == digest_in(app)
    assert {request.method for request in storage.requests} == {"HEAD", "PUT", "GET"}

    storage.auth, storage.password = "bearer", "x:y"  # now it asks for a login, at its own token service
    shutil.rmtree(tmp_path / "cache")
    assert "hush" not in pull(registry.reference(), status=1)
    assert not storage.seen("/token") and not any(request.headers["Authorization"] for request in storage.requests)


def test_tls_is_verified(start, push, tmp_path):
    certificate, key = make_certificate(tmp_path)
    registry = start(tls=(certificate, key))
    assert "SSL_CERT_FILE" in push(registry, status=1)
    assert not registry.requests
    push(registry, env={"SSL_CERT_FILE": str(certificate)})


def test_plain_http_off_loopback_must_be_asked_for(cudabox, start, push, tmp_path):
    """The stand-in is the proxy too, so the other host's name is never looked up."""
    registry = start(auth="bearer", password=PASSWORD, realm="http://login.test/token")
    write_login(tmp_path / "login", {registry.host: PASSWORD})
    cudabox.env |= {"http_proxy": registry.url, "no_proxy": "127.0.0.1"}
    assert "CUDABOX_PLAIN_HTTP=login.test" in push(registry, status=1)
    assert not registry.seen("/token")
    push(registry, env={"CUDABOX_PLAIN_HTTP": "login.test"})


@pytest.mark.parametrize("habits", [{}, {"mounts": False}, {"mounts": 400}, {"first_scope_only": True}], ids=str)
def test_another_repositorys_layers_are_mounted_or_else_uploaded(start, push, habits):
    registry = start(auth="bearer", **habits)
    whole = push(registry)["sent"]
    second = push(registry, "other:1")["sent"]
    assert second == whole if habits else second < 10_000
    assert not registry.sessions


@pytest.mark.threads
def test_uploads_are_retried(start, push):
    registry = start()
    for kind in "drop", "cut", "lose", 404, 416, 500:
        registry.fault("*/uploads/1", kind, method="PUT")
    for kind in 408, 499, 502:
        registry.fault("*/uploads/", kind)
    for kind in 503, 504, 522:
        registry.fault("*/blobs/sha256:*", kind)
    push(registry, env={"CUDABOX_RETRIES": "12"})
    assert all(fault["times"] == 0 for fault in registry.faults)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed(start, push, as_date):
    registry, began = start(), time.time()
    registry.retry_after = formatdate(int(began) + 2, usegmt=True) if as_date else 1
    registry.fault("*/manifests/*", 429)
    push(registry)
    assert time.time() - began >= 1


@pytest.mark.parametrize("fault", [500, "hang"])
def test_the_tag_stays_until_every_layer_is_there(start, push, fault):
    registry = start()
    earlier = registry.put_image("app", "1", {"a": "b"})
    registry.fault("*/uploads/1", fault, times=None)
    message = push(registry, status=1, env={"CUDABOX_RETRIES": "1", "CUDABOX_TIMEOUT": "1"})
    assert "while uploading" in message and ("stalled" if fault == "hang" else "500") in message
    assert digest_of(registry.manifests["app", "1"][1]) == earlier["digest"]


def test_a_registry_that_rewrites_the_manifest_is_caught(start, push):
    assert "changed the manifest" in push(start(digest_header=digest_of(b"other")), status=1)


def test_300_packages_to_a_registry_that_caps_layers_and_drops_an_upload(cudabox, small, start):
    names = [f"p{number}" for number in range(300)]
    small.channel.write, write = lambda: None, small.channel.write
    for name in names:
        small.channel.add(name)
    small.channel.add("weights", files={"share/weights": random.Random(0).randbytes(12_000_000)})
    write()
    assert len(small(conda=[*names, "weights"]).layers) <= 40

    registry = start(layer_limit=10_000_000)
    message = cudabox("push", "out/app", registry.reference(), status=1).stderr
    assert "weights 1.0" in message and f"more than `{registry.host}` takes" in message
    assert registry.received() == 0

    small(conda=names)
    registry.fault("*/uploads/1", "cut")
    cudabox("push", "out/app", registry.reference())
    assert registry.faults[0]["times"] == 0
    assert digest_of(registry.manifests["app", "1"][1]) == digest_in(cudabox.folder / "out/app")


@pytest.mark.parametrize("referrers", [True, False])
def test_the_sbom_and_the_report_are_attached(cudabox, start, app, referrers):
    registry = start(referrers=referrers)
    for _ in range(2):
        assert "warning" not in cudabox("push", app, registry.reference()).stderr
    documents = {name: json.loads(data) for (_, name), (_, data) in registry.manifests.items()}
    attached = {name: document for name, document in documents.items() if "subject" in document}
    assert [document["subject"]["digest"] for document in attached.values()] == [digest_in(app)] * 2
    sbom, report = (json.loads((registry.folder / d["layers"][0]["digest"]).read_text()) for d in attached.values())
    assert sbom["spdxVersion"] == "SPDX-2.3" and report["digest"] == digest_in(app)

    listed = documents.get(digest_in(app).replace(":", "-"), {"manifests": []})["manifests"]
    expected = [] if referrers else [(name, document["artifactType"]) for name, document in attached.items()]
    assert [(entry["digest"], entry["artifactType"]) for entry in listed] == expected


def test_a_refused_attachment_leaves_the_image(cudabox, start, app):
    registry = start()
    registry.fault("*/manifests/sha256:*", 400, times=None)
    assert "report could not be attached" in cudabox("push", app, registry.reference()).stderr
    assert ("app", "1") in registry.manifests


def test_a_foreign_image_is_copied_between_registries_unchanged(cudabox, start):
    source, mirror = start("source"), start("mirror")
    image = source.put_image("os", "1", {"a": "b"}, {"a": "b"}, docker=True)
    cudabox("push", source.reference("os:1"), mirror.reference("os:1"))
    assert digest_of(mirror.manifests["os", "1"][1]) == image["digest"]


@pytest.mark.parametrize("index_type", [INDEX, "application/vnd.docker.distribution.manifest.list.v2+json"])
def test_an_index_gives_the_first_image_for_this_processor(start, pull, index_type):
    registry = start()
    arches = "s390x", "unknown", "amd64", "amd64"
    images = [registry.put_image("os", "x", {"a": str(i)}, arch=arch) for i, arch in enumerate(arches)]
    registry.put_manifest("os", "1", {"schemaVersion": 2, "mediaType": index_type, "manifests": images})
    registry.put_manifest("os", "2", {"schemaVersion": 2, "mediaType": index_type, "manifests": images[:2]})
    assert pull(registry.reference("os:1")) == images[2]["digest"]
    assert "no image for linux/amd64" in pull(registry.reference("os:2"), status=2)
    assert "check the image's name and tag" in pull(registry.reference("os:3"), status=1)


@pytest.mark.parametrize("ranges", [True, False])
def test_a_pull_resumes(start, pull, ranges):
    registry = start(ranges=ranges)
    image = registry.put_image("os", "1", {"a": File(random.Random(0).randbytes(600_000))})
    layer = "*/" + registry.manifest("os", "1")["layers"][0]["digest"]
    registry.fault(layer, "cut")
    assert pull(registry.reference("os:1")) == image["digest"]
    assert [request.status for request in registry.seen(layer)] == [200, 206 if ranges else 200]


def swap_blob(registry, descriptor):
    (registry.folder / descriptor["digest"]).write_bytes(bytes(descriptor["size"]))


def swap_diff_id(registry, manifest):
    config = json.loads((registry.folder / manifest["config"]["digest"]).read_text())
    config["rootfs"]["diff_ids"] = [digest_of(b"other")]
    manifest["config"] = registry.put_blob("os", json.dumps(config).encode())


LIES = {
    "layer": (lambda r, m: swap_blob(r, m["layers"][0]), "its SHA-256 is"),
    "config": (lambda r, m: swap_blob(r, m["config"]), "its SHA-256 is"),
    "diff ID": (swap_diff_id, "layer "),
    "endless layer": (lambda r, m: r.fault("*/" + m["layers"][0]["digest"], "endless", None), "longer than"),
    "layer too short": (lambda r, m: m["layers"][0].update(size=10_000), "does not have the size"),
    "layer without size": (lambda r, m: m["layers"][0].pop("size"), "the size 0"),
    "negative size": (lambda r, m: m["layers"][0].update(size=-1), "the size -1"),
    "huge config": (lambda r, m: m["config"].update(size=1 << 40), "the limit is"),
    "huge manifest": (lambda r, m: m.update(padding="x" * (17 << 20)), "longer than"),
    "path as digest": (lambda r, m: m["layers"][0].update(digest="sha256:../../x"), "not a SHA-256"),
    "schema 1": (lambda r, m: m.update(schemaVersion=1), "not in OCI's format"),
}


@pytest.mark.parametrize("lie", LIES)
def test_a_registry_is_not_trusted(start, pull, lie):
    registry = start()
    registry.put_image("os", "1", {"a": "b"})
    manifest, (spoil, complaint) = registry.manifest("os", "1"), LIES[lie]
    spoil(registry, manifest)
    registry.put_manifest("os", "1", manifest)
    assert complaint in pull(registry.reference("os:1"), status=1)


def test_a_manifest_must_have_the_digest_that_was_asked_for(start, pull):
    registry = start()
    wanted, other = (registry.put_image("os", tag, {"a": tag})["digest"] for tag in "12")
    registry.manifests["os", wanted] = registry.manifests["os", other]
    assert "its SHA-256 is" in pull(registry.reference(f"os@{wanted}"), status=1)


def test_a_mirror_stands_in_for_a_registry(cudabox, start, pull, tmp_path):
    """The stand-in is the proxy too, so the other host's name is never looked up."""
    registry = start()
    image = registry.put_image("cached/lab/os", "1", {"a": "b"})
    cudabox.env |= {"https_proxy": registry.url, "no_proxy": "127.0.0.1"}
    name, variable = "docker://registry.test/lab/os:1", "CUDABOX_MIRROR_REGISTRY_REGISTRY_TEST"
    assert "docker://HOST/PREFIX" in pull(name, env={variable: registry.url}, status=2)
    assert pull(name, env={variable: registry.reference("cached")}) == image["digest"]
    (tmp_path / "login/cudabox").mkdir()
    mirrors = {"registry:registry.test": registry.reference("cached")}
    (tmp_path / "login/cudabox/config.json").write_text(json.dumps({"mirrors": mirrors}))
    assert pull(name) == image["digest"]


def test_a_manifest_of_4_mb_is_read(start, pull):
    registry = start()
    registry.put_image("os", "1", {"a": "b"})
    large = registry.put_manifest("os", "1", registry.manifest("os", "1") | {"annotations": {"a": "x" * (4 << 20)}})
    assert pull(registry.reference("os:1")) == large["digest"]


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("{}/Lab/App", "only lower case: `lab/app`"),
        ("{}/app:-1", "is not a tag"),
        ("{}/" + "a" * 255, "at most 255"),
        ("{}/a/../b", "not the name of an image"),
        ("me:s3cret@{}/app", "docker login"),
        ("{}/app@" + digest_of(b""), "another digest"),
    ],
)
def test_a_wrong_name_is_refused_before_any_request(cudabox, start, app, name, complaint):
    registry = start()
    message = cudabox("push", app, "docker://" + name.format(registry.host), status=2).stderr
    assert complaint in message and "s3cret" not in message and not registry.requests
