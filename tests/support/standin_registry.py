"""A registry from the distribution specification, in which each habit of the well-known ones can be switched on."""

import gzip
import hashlib
import json
import re
import secrets
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from support.channel import File, tar_bytes
from support.server import Server, basic

INDEX, MANIFEST = "application/vnd.oci.image.index.v1+json", "application/vnd.oci.image.manifest.v1+json"


def digest_of(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


class StandinRegistry(Server):
    auth = None  # "basic" or "bearer"; `password` is then needed unless it is None
    token_key = "token"
    token_uses = None  # after so many requests a token has expired
    identity_token = None
    oauth = True  # the token service takes POST
    first_scope_only = False
    realm = None  # instead of its own
    storage = None  # another StandinRegistry that takes the uploads and serves the blobs
    mounts = True  # False starts an upload instead, and a status is an error
    referrers = True
    layer_limit = None
    digest_header = True  # or a text to send instead

    def __init__(self, folder, password=None, tls=None, ranges=True, **habits):
        assert all(hasattr(self, name) for name in habits)
        vars(self).update(habits)
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.links, self.manifests, self.tokens, self.sessions = set(), {}, {}, set()
        super().__init__(folder, password=password, tls=tls, ranges=ranges)

    def reference(self, name="app:1"):
        return f"docker://{self.host}/{name}"

    def received(self):
        return sum(request.received for request in self.requests)

    def manifest(self, repository, name):
        return json.loads(self.manifests[repository, name][1])

    def put_blob(self, repository, data, media_type="application/octet-stream"):
        (self.folder / digest_of(data)).write_bytes(data)
        self.links.add((repository, digest_of(data)))
        return {"mediaType": media_type, "digest": digest_of(data), "size": len(data)}

    def put_manifest(self, repository, tag, document):
        data = document if isinstance(document, bytes) else json.dumps(document, indent=3).encode()
        media_type = json.loads(data).get("mediaType", MANIFEST)
        self.manifests[repository, tag] = self.manifests[repository, digest_of(data)] = media_type, data
        return {"mediaType": media_type, "digest": digest_of(data), "size": len(data)}

    def put_image(self, repository, tag, *layers, arch="amd64", config=None, docker=False):
        """Someone else's image. Each layer maps paths to a text or a File. Gives its descriptor for an index."""
        tars = [tar_bytes({k: v if isinstance(v, File) else File(v) for k, v in files.items()}) for files in layers]
        kinds = ("docker.distribution.manifest.v2+json", "docker.container.image.v1+json", "docker.image.rootfs.diff.tar.gzip")
        kinds = kinds if docker else ("oci.image.manifest.v1+json", "oci.image.config.v1+json", "oci.image.layer.v1.tar+gzip")
        manifest_type, config_type, layer_type = (f"application/vnd.{kind}" for kind in kinds)
        platform = {"architecture": arch, "os": "linux"}
        rootfs = {"type": "layers", "diff_ids": [digest_of(tar) for tar in tars]}
        settings = json.dumps({**platform, "config": config or {}, "rootfs": rootfs}).encode()
        manifest = {"schemaVersion": 2, "mediaType": manifest_type}
        manifest["config"] = self.put_blob(repository, settings, config_type)
        manifest["layers"] = [self.put_blob(repository, gzip.compress(tar, 1, mtime=0), layer_type) for tar in tars]
        return self.put_manifest(repository, tag, manifest) | {"platform": platform}

    def answer(self, handler, fault):
        path, query = handler.record.path, parse_qs(urlsplit(handler.path).query)
        route = re.fullmatch(r"/v2/(.+)/(blobs/uploads|blobs|manifests)/(.*)", path)
        if path == "/token":
            return self.grant(handler, query)
        if not route:
            return handler.reply(404)
        repository, section, name = route.groups()
        if not self.allows(handler, repository, "pull" if handler.command in ("GET", "HEAD") else "push"):
            realm = self.realm or f"{self.url}/token"
            bearer = f'Bearer realm="{realm}",service="stand, in",scope="repository:{repository}:pull,push"'
            challenge = bearer if self.auth == "bearer" else 'Basic realm="test"'
            return self.refuse(handler, 401, "authentication required", {"WWW-Authenticate": challenge})
        if section == "manifests":
            return self.serve_manifest(handler, repository, name)
        if section == "blobs":
            return self.serve_blob(handler, repository, name, fault)
        if handler.command == "POST":
            return self.start_upload(handler, repository, query)
        return self.end_upload(handler, repository, query, fault)

    def refuse(self, handler, status, message, headers=None):
        if not handler.headers["Expect"] and not handler.record.received:
            handler.body()
        body = json.dumps({"errors": [{"message": message}]}).encode()
        handler.reply(status, body, {**(headers or {}), "Connection": "close"})

    def grant(self, handler, query):
        if handler.command == "POST":
            query = parse_qs(handler.body().decode())
            if not self.oauth:
                return handler.reply(404)
            is_known, scopes = query["refresh_token"] == [self.identity_token], query["scope"][0].split()
        else:
            is_known = not self.password or handler.headers["Authorization"] == basic(self.password)
            scopes = query["scope"]
        if not is_known or query["service"] != ["stand, in"]:
            return self.refuse(handler, 401, "wrong password")
        token = secrets.token_hex()
        self.tokens[f"Bearer {token}"] = {"scopes": scopes[:1] if self.first_scope_only else scopes, "uses": 0}
        return handler.reply(200, json.dumps({self.token_key: token}).encode())

    def allows(self, handler, repository, action):
        given = handler.headers["Authorization"]
        if self.auth != "bearer":
            return not self.auth or given == basic(self.password)
        token = self.tokens.get(given, {"scopes": [], "uses": 0})
        token["uses"] += 1
        scopes = [scope.split(":") for scope in token["scopes"]]
        is_fresh = not self.token_uses or token["uses"] <= self.token_uses
        return is_fresh and any(name == repository and action in actions for _, name, actions in scopes)

    def serve_manifest(self, handler, repository, name):
        if handler.command == "PUT":
            return self.take_manifest(handler, repository, name, handler.body())
        media_type, data = self.manifests.get((repository, name), (None, None))
        if not data or media_type not in handler.headers["Accept"]:
            return self.refuse(handler, 404, "manifest unknown")
        return handler.reply(200, data, {"Content-Type": media_type, **self.name_digest(data)})

    def name_digest(self, data):
        digest = digest_of(data) if self.digest_header is True else self.digest_header
        return {"Docker-Content-Digest": digest} if digest else {}

    def take_manifest(self, handler, repository, name, data):
        document = json.loads(data)
        blobs = [document["config"], *document["layers"]] if "config" in document else []
        if handler.headers["Content-Type"] != document["mediaType"]:
            return self.refuse(handler, 400, "manifest invalid")
        if any((repository, blob["digest"]) not in (self.storage or self).links for blob in blobs):
            return self.refuse(handler, 400, "blob unknown to registry")
        self.put_manifest(repository, name, data)
        subject = {"OCI-Subject": document["subject"]["digest"]} if self.referrers and "subject" in document else {}
        return handler.reply(201, headers=self.name_digest(data) | subject)

    def serve_blob(self, handler, repository, digest, fault):
        if self.storage:
            return handler.reply(307, headers={"Location": f"{self.storage.url}{handler.path}?Signature=hush"})
        if (repository, digest) not in self.links:
            return self.refuse(handler, 404, "blob unknown")
        return self.send_file(handler, self.folder / digest, fault)

    def start_upload(self, handler, repository, query):
        if "mount" in query and self.mounts:
            source, digest = query["from"][0], query["mount"][0]
            if self.mounts is not True:
                return self.refuse(handler, self.mounts, "cannot mount")
            if (source, digest) in self.links and self.allows(handler, source, "pull"):
                self.links.add((repository, digest))
                return handler.reply(201)
        session = secrets.token_hex()
        (self.storage or self).sessions.add(session)
        origin = self.storage.url if self.storage else ""
        return handler.reply(202, headers={"Location": f"{origin}/v2/{repository}/blobs/uploads/1?state={session}"})

    def end_upload(self, handler, repository, query, fault):
        """Takes no PATCH, since no chunk size suits all registries. With the fault "cut" the line breaks in the body,
        and with "lose" before the answer."""
        if handler.command == "PATCH" or query["state"][0] not in self.sessions:
            return self.refuse(handler, 416, "no such upload")
        self.sessions.remove(query["state"][0])
        if handler.command == "DELETE":
            return handler.reply(204)
        if self.layer_limit and int(handler.headers["Content-Length"]) > self.layer_limit:
            return self.refuse(handler, 413, "too large")
        handler.close_connection |= bool(fault)
        if fault == "cut":
            handler.headers.replace_header("Content-Length", str(int(handler.headers["Content-Length"]) // 2))
            return handler.body()
        data = handler.body()
        if [digest_of(data)] != query["digest"]:
            return self.refuse(handler, 400, "digest invalid")
        self.put_blob(repository, data)
        return fault == "lose" or handler.reply(201)
