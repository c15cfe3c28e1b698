"""Locking Debian and Ubuntu packages, against a stand-in archive."""

import json

import pytest

from support.archive import Archive, signer
from support.channel import Channel
from support.server import Server
from support.small import TEMPLATES


@pytest.fixture
def archive(cudabox, archive_key, tmp_path):
    archive = Archive(tmp_path / "archive", archive_key)
    archive.add_base()
    cudabox.env |= archive.env()
    return archive


@pytest.fixture
def lock(cudabox, tmp_path):
    """Locks a recipe, and gives its Debian packages by name, or with a `status` what went to stderr."""

    def run(*args, status=0, **keys):
        channel = Channel(tmp_path / "channel", "linux-aarch64" if keys.get("arch") == "arm64" else "linux-64")
        channel.add_toolkit("12.9")
        recipe = cudabox.recipe({"toolkit": "12.9", "channels": [str(channel)], **keys})
        result = cudabox("lock", recipe, *args, status=status)
        if status:
            return result.stderr
        packages = json.loads(recipe.with_suffix(".lock.json").read_text())["packages"]
        return {package["name"]: package for package in packages if not package["source"].startswith("conda")}

    return run


def test_follows_debians_dependency_rules(archive, lock):
    archive.add("app", depends="first | second, old (>= 2) | new, api (>= 2), tool:any", recommends="extra")
    archive.add("first", breaks="app (<< 2)")
    archive.add("second", pre_depends="early")
    archive.add("unversioned", provides="api")
    archive.add("versioned", provides="api (= 2.1)")
    archive.add("always", essential="yes")
    for name in ("old", "new", "tool", "extra", "early"):
        archive.add(name)
    archive.publish()
    base = set(lock(base="debian:12"))
    assert "always" in base
    assert set(lock(apt=["app"])) - base == {"app", "second", "early", "new", "versioned", "tool"}


def test_takes_security_updates_unless_told_a_version(archive, lock):
    archive.add("app", "1.0-1")
    archive.add("app", "1.0-1+deb12u1", "-security")
    archive.add("app", "1.0-1~bpo1", "-updates")
    archive.publish()
    app = lock(apt=["App"])["app"]
    assert (app["version"], app["source"]) == ("1.0-1+deb12u1", "debian-security")
    assert lock(apt=["app=1.0-1"])["app"]["source"] == "debian"


def test_a_pin_outlives_its_version_in_the_index(archive, lock, cudabox, tmp_path):
    archive.add("app", "1", depends="library")
    archive.add("library")
    archive.add("other")
    archive.publish()
    before = lock(apt=["app"])
    archive.remove("app")
    archive.add("app", "2")
    archive.publish(date="Sat, 01 Jun 2024 00:00:00 UTC")
    after = lock(apt=["app", "other"])
    assert after.pop("other") and after == before
    updated = lock("--update", "app", apt=["app", "other"])
    assert updated["app"]["version"] == "2" and "library" not in updated


def test_pins_do_not_follow_to_another_release(archive, lock, archive_key):
    archive.publish()
    lock(base="debian:12")
    newer = Archive(archive.folder, archive_key, "trixie")
    newer.add_base()
    newer.add("apt", "3")
    newer.publish()
    assert lock(base="debian:13")["apt"]["version"] == "3"


@pytest.mark.parametrize(
    "keys, words",
    [
        ({"apt": ["ffmpge"]}, "did you mean `ffmpeg`"),
        ({"apt": ["ffmpeg=9"]}, "it has ffmpeg 1"),
        ({"apt": ["editor"]}, "nano, vim"),
        ({"apt": ["nano vim"]}, "one to an item"),
        ({"apt": ["nano", "vim"]}, "conflicts with"),
        ({"apt": ["ffmpeg"]}, "libgone"),
        ({"apt": ["nano"], "base": "slim"}, "debian:12"),
    ],
)
def test_explains_what_cannot_be_had(archive, lock, keys, words):
    archive.add("ffmpeg", depends="libgone")
    archive.add("nano", provides="editor", conflicts="editor")
    archive.add("vim", provides="editor")
    archive.publish()
    assert words in lock(status=2, **keys)


def test_the_slim_base_leaves_out_what_only_scripts_need(archive, lock):
    archive.add("ca-certificates", "2", depends="openssl, debconf (>= 0.5) | debconf-2.0")
    archive.add("openssl")
    archive.add("perl-base", essential="yes")
    archive.publish()
    packages = lock()
    assert packages["ca-certificates"]["version"] == "2"
    assert not {"openssl", "perl-base", "apt"} & set(packages)


@pytest.mark.parametrize("arch, source", [("amd64", "ubuntu"), ("arm64", "ubuntu-ports")])
def test_ubuntu_has_universe_and_ports(archive, lock, archive_key, arch, source):
    ubuntu = Archive(archive.folder, archive_key, "noble", arch)
    ubuntu.add_base()
    ubuntu.add("app", "2", "-security", "universe")
    ubuntu.publish()
    assert lock(base="ubuntu:24.04", apt=["app"], arch=arch)["app"]["source"] == source


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda text: text.replace("Date: Mon", "Date: Tue"), "no good signature"),
        (lambda text: "SHA256:\n" + text, "not one signed message"),
        (lambda text: text + "SHA256:\n", "not one signed message"),
        (lambda text: text + text, "not one signed message"),
        (lambda text: text[text.index("Suite:") : text.index("-----BEGIN PGP SIGNATURE")], "not one signed message"),
    ],
)
def test_refuses_a_release_that_is_not_as_signed(archive, lock, spoil, words):
    archive.publish()
    archive.release_file().write_text(spoil(archive.release_file().read_text()))
    assert words in lock(status=1)


@pytest.mark.parametrize("choices", [{"lifetime": "1d"}, {"options": ["--default-sig-expire=1d"]}], ids=["key", "signature"])
def test_refuses_an_expired_signature(archive, lock, cudabox, choices):
    with signer(**choices) as archive.signer:
        archive.publish()
        cudabox.env |= archive.env()
        assert "no good signature" in lock(status=1)


def test_refuses_an_unknown_key_even_after_trusting_it(archive, lock, cudabox):
    archive.publish()
    lock()
    del cudabox.env["CUDABOX_APT_KEYRING"]
    assert "CUDABOX_APT_KEYRING" in lock("--update", status=1)


def test_refuses_an_expired_release_offline_too(archive, lock):
    archive.publish(valid_until="Mon, 27 May 2024 00:00:00 UTC")
    assert "expired on Mon, 27 May 2024" in lock(status=1)
    assert "expired" in lock("--offline", status=1)


def test_refuses_one_suite_in_place_of_another(archive, lock):
    archive.publish()
    archive.release_file("-security").write_bytes(archive.release_file().read_bytes())
    assert "the index of `bookworm`" in lock(status=1)


def test_refuses_an_index_that_the_release_does_not_list(archive, lock):
    archive.publish()
    for path in archive.folder.glob("dists/bookworm/main/*/by-hash/SHA256/*"):
        path.write_bytes(path.read_bytes()[::-1])
    assert "middle of an update" in lock(status=1)


@pytest.mark.parametrize("by_hash", [True, False])
def test_fetches_each_index_once(archive, lock, cudabox, by_hash):
    archive.add("app")
    archive.publish(by_hash)
    with Server(archive.folder) as server:
        cudabox.env |= archive.env(server.url)
        lock(base="debian:12")
        asked = len(server.requests)
        assert "app" in lock(apt=["app"])
        assert len(server.requests) == asked
        assert bool(server.seen("*/Packages.xz")) != by_hash


@pytest.mark.parametrize(
    "base, release, stamp",
    [
        ("debian:12", "bookworm", "20240521T235959Z"),
        ("ubuntu:22.04", "jammy", "20240521T235959Z"),
        ("debian:13", "trixie", "20250810T235959Z"),  # the day it was released
    ],
)
def test_as_of_reads_the_snapshot_of_that_day(archive, lock, cudabox, archive_key, tmp_path, base, release, stamp):
    now = Archive(archive.folder, archive_key, release)
    now.add_base()
    now.add("app", "2")
    now.publish(date="Mon, 01 Sep 2025 00:00:00 UTC")
    assert lock(base=base, apt=["app"])["app"]["version"] == "2"
    for source in ("debian", "debian-security", "ubuntu"):
        then = Archive(tmp_path / "snapshots" / source / stamp, archive_key, release)
        then.add_base()
        then.add("app", "1")
        then.publish(valid_until="Mon, 27 May 2024 00:00:00 UTC")
    for distribution in ("DEBIAN", "UBUNTU"):
        cudabox.env[f"CUDABOX_MIRROR_{distribution}_SNAPSHOT"] = str(tmp_path / "snapshots")
    app = lock(base=base, apt=["app"], as_of="2024-05-21")["app"]
    assert (app["version"], app["source"], app["snapshot"]) == ("1", base.split(":")[0], stamp)


@pytest.mark.parametrize("by_snapshot", [True, False])
def test_a_package_that_left_the_mirror_comes_from_the_snapshot(small, archive_key, tmp_path, by_snapshot):
    mirror = Archive(tmp_path / "mirror", archive_key)
    mirror.add_base(libc6=TEMPLATES)
    dropped = mirror.add("sed", "2", "-security", files={"usr/share/version": "2"})
    mirror.publish()
    small.tool.env |= mirror.env()
    small.tool("lock", small.recipe())
    kept = tmp_path / "snapshots/debian-security/20240520T120000Z" / dropped.relative_to(mirror.folder)
    kept.parent.mkdir(parents=True)
    dropped.rename(kept)
    if by_snapshot:
        small.tool.env["CUDABOX_MIRROR_DEBIAN_SNAPSHOT"] = str(tmp_path / "snapshots")
        assert small("--locked").text("usr/share/version") == "2"
    else:
        assert dropped.name in small.attempt("--locked", status=1)
