"""--format sbom."""

import json


def sbom(small, **keys):
    small.tool("build", small.recipe(**keys), "--no-check", "--format", "sbom")
    return json.loads((small.folder / "out/app/sbom.spdx.json").read_text())


def by_purl(document):
    return {p["externalRefs"][0]["referenceLocator"]: p for p in document["packages"] if "externalRefs" in p}


def named(document, name):
    return next(package for package in document["packages"] if package["name"] == name)


def test_it_lists_the_lock_and_what_only_the_files_tell(small):
    small.channel.add("a_b", "1.0+x", "py_0", depends=["a-b >=1"])
    small.channel.add("a-b", files={"lib/python3.12/site-packages/Py_YAML-6.0.dist-info/METADATA": ""})
    stanza = "Package: late\\nStatus: install ok installed\\nVersion: 1:2+b1\\nSource: early (1:2)\\n"
    removed = "Package: gone\\nStatus: deinstall ok config-files\\nVersion: 1\\n"
    steps = [f"printf '\\n{stanza}\\n{removed}' >>/var/lib/dpkg/status"]
    small.write({"os-release": 'NAME="x"\nVERSION_ID="12"\nID=debian\n'})
    document = sbom(small, conda=["a_b"], run=steps, files={"/etc/os-release": "os-release"})

    purls = by_purl(document)
    locked = json.loads((small.folder / "app.lock.json").read_text())["packages"]
    pinned = {(p["name"], p["versionInfo"], p["checksums"][0]["checksumValue"]) for p in purls.values() if "checksums" in p}
    assert pinned == {(p["name"], p["version"], p["sha256"]) for p in locked}
    assert {purl for purl in purls if "checksums" not in purls[purl]} == {
        "pkg:pypi/py-yaml@6.0",
        "pkg:deb/debian/late@1:2%2Bb1?distro=debian-12&upstream=early%401%3A2",
    }
    assert "pkg:conda/a_b@1.0%2Bx?build=py_0&channel=.%2Fchannel&subdir=linux-64&type=conda" in purls
    assert named(document, "late")["sourceInfo"] == "built package from: early 1:2"

    ids = [package["SPDXID"] for package in document["packages"]]
    assert len(set(ids)) == len(ids)
    relations = {tuple(relation.values()) for relation in document["relationships"]}
    assert (named(document, "a_b")["SPDXID"], "DEPENDS_ON", named(document, "a-b")["SPDXID"]) in relations


def test_a_licence_is_an_expression_or_keeps_its_text(small):
    valid = ["MIT", "GPL-3.0-only WITH GCC-exception-3.1 AND Zlib", "LicenseRef-NVIDIA-EULA OR BSD-3-Clause"]
    free = ["BSD 3-clause", "MIT AND", "MIT WITH Zlib", "LicenseRef-a_b", "Свободная"]
    names = {f"p{number}": text for number, text in enumerate(valid + free)}
    for name, text in names.items():
        small.channel.add(name, license=text)
    document = sbom(small, conda=list(names))
    texts = {entry["licenseId"]: entry["extractedText"] for entry in document["hasExtractedLicensingInfos"]}
    declared = [named(document, name)["licenseDeclared"] for name in names]
    assert declared[: len(valid)] == valid and "LicenseRef-NVIDIA-EULA" in texts
    assert [texts[reference] for reference in declared[len(valid) :]] == free
