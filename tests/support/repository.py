"""Folders of source files, and git repositories of them."""

import os

from support.programs import run


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def git(folder, *args, date="2020-01-01"):
    dates = {f"GIT_{who}_DATE": f"{date}T12:00:00Z" for who in ("AUTHOR", "COMMITTER")}
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "protocol.file.allow=always"]
    return run("git", *settings, *args, cwd=folder, env=os.environ | dates).strip()


def commit(folder, files, date="2020-01-01"):
    write(folder, files)
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", ".")
    git(folder, "commit", "--message=change", date=date)
    return git(folder, "rev-parse", "HEAD")
