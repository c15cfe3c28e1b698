"""Wheels become what pip would install. They are put straight into the lock, so even a broken one gets that far."""

import base64
import csv
import hashlib
import json
import posixpath
import random
import zipfile

import pytest

SITE = "opt/conda/lib/python3.12/site-packages"
INFO = "demo-1.0.dist-info"
WHEEL = {f"{INFO}/WHEEL": "Wheel-Version: 1.0\n"}


def proof(data):
    return ["sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("="), str(len(data))]


def content(image, path):
    tar, member = image.entries[path]
    return tar.extractfile(member).read()


def write_wheel(path, members, executable=()):
    members = {name: data.encode() if isinstance(data, str) else data for name, data in members.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for number, (name, data) in enumerate(members.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100700 if name in executable else 0o100600) << 16
            archive.writestr(entry, data, zipfile.ZIP_STORED if number % 3 == 2 else zipfile.ZIP_DEFLATED)
        rows = ['"{}",{},{}\n'.format(name.replace('"', '""'), *proof(data)) for name, data in members.items()]
        archive.writestr(f"{INFO}/RECORD", "".join(rows))


@pytest.fixture
def pin(small):
    """Locks app.json with demo.whl as it is now, and gives the recipe's keys."""

    def lock():
        keys = {"conda": ["python"], "bytecode": False}
        small.channel.add("python", "3.12.1")
        small.tool("lock", small.recipe(**keys))
        path, data = small.folder / "app.lock.json", (small.folder / "demo.whl").read_bytes()
        document = json.loads(path.read_text())
        wheel = {"kind": "wheel", "name": "demo", "version": "1.0", "build": "", "source": "demo.whl", "path": ""}
        document["packages"].append(wheel | {"sha256": hashlib.sha256(data).hexdigest(), "size": len(data)})
        path.write_text(json.dumps(document))
        return keys

    return lock


@pytest.fixture
def install(small, pin):
    def build(members, *args, executable=()):
        write_wheel(small.folder / "demo.whl", WHEEL | members, executable)
        return small(*args, **pin())

    return build


def test_each_scheme_has_its_place_and_the_record_proves_every_file(install):
    places = {
        "demo/__init__.py": f"{SITE}/demo/__init__.py",
        'demo/odd, "name" é.txt': f'{SITE}/demo/odd, "name" é.txt',
        "demo/tool": f"{SITE}/demo/tool",
        "demo-1.0.data/purelib/pure.py": f"{SITE}/pure.py",
        "demo-1.0.data/platlib/native.so": f"{SITE}/native.so",
        "demo-1.0.data/data/share/demo.1": "opt/conda/share/demo.1",
        "demo-1.0.data/headers/demo.h": "opt/conda/include/python3.12/demo/demo.h",
        "demo-1.0.data/scripts/shell": "opt/conda/bin/shell",
    }
    others = {"demo-1.0.data/scripts/snake": "#!pythonw\r\nprint(1)\n", "demo/empty/": ""}
    others[f"{INFO}/entry_points.txt"] = "[console_scripts]\ndemo = demo.cli:main\n"
    image = install({name: name for name in places} | others, executable=["demo/tool"])
    assert {name: image.text(path) for name, path in places.items()} == {name: name for name in places}
    runnable = {path for path in places.values() if image[path].mode != 0o644}
    assert {path: image[path].mode for path in runnable} == {f"{SITE}/demo/tool": 0o755, "opt/conda/bin/shell": 0o755}
    assert image.text("opt/conda/bin/snake") == "#!/opt/conda/bin/python3.12\nprint(1)\n"

    rows = csv.reader(image.text(f"{SITE}/{INFO}/RECORD").splitlines())
    record = {posixpath.normpath(f"{SITE}/{path}"): rest for path, *rest in rows}
    assert record.pop(f"{SITE}/{INFO}/RECORD") == ["", ""]
    assert record == {path: proof(content(image, path)) for path in record}
    assert {*places.values(), "opt/conda/bin/snake", "opt/conda/bin/demo", f"{SITE}/{INFO}/INSTALLER"} <= {*record}


def test_only_script_entry_points_get_launchers(install):
    text = "[console_scripts]\r\n# no = a:b\r\n one=demo.cli:App.run [extra]\r\n\r\n[plugins]\r\nplug = a:b\r\n"
    image = install({f"{INFO}/entry_points.txt": text + "[gui_scripts]\r\ntwo = demo:show\r\n"})
    assert {"one", "two", "no", "plug"} & {*image.below("opt/conda/bin")} == {"one", "two"}
    launcher = image.text("opt/conda/bin/one")
    assert launcher.startswith("#!/opt/conda/bin/python3.12\n") and image["opt/conda/bin/one"].mode == 0o755
    assert "from demo.cli import App\n" in launcher and "sys.exit(App.run())" in launcher


def test_members_of_any_size_arrive_whole_on_any_number_of_threads(small, install):
    rng = random.Random(0)
    sizes = [0, 1, 2 << 20, (2 << 20) + 1, 0, 7 << 20, 256 << 10, *(rng.randint(0, 30_000) for _ in range(300)), 0]
    members = {f"demo/{number}": (rng.randbytes(999) * (size // 999 + 1))[:size] for number, size in enumerate(sizes)}
    alone = install(members, "-j", "1")
    assert {name: proof(content(alone, f"{SITE}/{name}")) for name in members} == {
        name: proof(data) for name, data in members.items()
    }
    small.tool.env["CUDABOX_CACHE"] += "-empty"
    assert small("-j", "8", conda=["python"], bytecode=False).layers == alone.layers


@pytest.mark.parametrize(
    "members, message",
    [
        (WHEEL | {"../outside.py": ""}, "leads out of the wheel"),
        (WHEEL | {"/etc/passwd": ""}, "leads out of the wheel"),
        (WHEEL | {"demo-1.0.data/data/../../../../etc/passwd": ""}, "leads out of the wheel"),
        (WHEEL | {"demo-1.0.data/elsewhere/file": ""}, "is in none of purelib"),
        (WHEEL | {"other-1.0.dist-info/METADATA": ""}, "it has both"),
        (WHEEL | {f"{INFO}/entry_points.txt": "[console_scripts]\n../sh = a:b\n"}, "is not `name = module:function`"),
        (WHEEL | {f"{INFO}/entry_points.txt": "[console_scripts]\nx = a;evil():b\n"}, "is not `name = module:function`"),
        ({f"{INFO}/WHEEL": "Wheel-Version: 2.0\n"}, "Wheel-Version is not 1.x"),
        ({"demo.py": ""}, "it is not a wheel"),
    ],
)
def test_a_malformed_wheel_is_refused(small, pin, members, message):
    write_wheel(small.folder / "demo.whl", members)
    assert message in small.attempt(status=1, **pin())


def test_a_damaged_member_is_named(small, pin):
    path = small.folder / "demo.whl"
    write_wheel(path, WHEEL | {"demo.py": "print('hello')\n" * 999})
    data = bytearray(path.read_bytes())
    data[data.index(b"demo.py") + len("demo.py")] = 0x07  # a block of the reserved type
    path.write_bytes(data)
    assert "reading `demo.py`" in small.attempt(status=1, **pin())
