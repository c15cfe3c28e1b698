"""Does with a project's .vscode/ what VS Code would."""

import json
import re
import subprocess
from pathlib import Path


def read_jsonc(path):
    string = r'("(?:\\.|[^"\\])*")'
    text = re.sub(string + r"|//.*|/\*[\s\S]*?\*/", lambda found: found[1] or "", Path(path).read_text("utf-8-sig"))
    return json.loads(re.sub(string + r"|,(?=\s*[]}])", lambda found: found[1] or "", text))


class Editor:
    def __init__(self, tool, file):
        self.tool, self.file = tool, tool.folder / file

    def entry(self, file, key, name):
        (found,) = [item for item in read_jsonc(self.tool.folder / ".vscode" / file)[key] if name in (item.get("label"), item.get("name"))]
        names = {"workspaceFolder": self.tool.folder, "file": self.file, "fileDirname": self.file.parent}
        names["fileBasenameNoExtension"] = self.file.stem
        return json.loads(re.sub(r"\$\{(\w+)\}", lambda name: json.dumps(str(names[name[1]]))[1:-1], json.dumps(found)))

    def task(self, label):
        task = self.entry("tasks.json", "tasks", label)
        if "dependsOn" in task:
            self.task(task["dependsOn"])
        command = [task["command"], *task["args"]]
        return subprocess.run(command, cwd=self.tool.folder, env=self.tool.env, capture_output=True, text=True)

    def debug(self, name, line, expression):
        """Builds, runs to a line of the file, and gives the value of an expression there."""
        launch = self.entry("launch.json", "configurations", name)
        built = self.task(launch["preLaunchTask"])
        assert built.returncode == 0, built.stderr
        if pipe := launch.get("pipeTransport"):
            command = [pipe["pipeProgram"], *pipe["pipeArgs"], pipe["debuggerPath"] + " --interpreter=mi"]
        else:
            command = [launch.get("debuggerPath") or launch["miDebuggerPath"], "--interpreter=mi"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=self.tool.folder, env=self.tool.env, **pipes) as gdb:

            def ask(request, answer="^done"):
                print(request, file=gdb.stdin, flush=True)
                reply = next(line for line in gdb.stdout if line.startswith((answer, "^error")))
                assert reply.startswith(answer), reply
                return reply

            ask(f'-file-exec-and-symbols "{launch["program"]}"')
            ask(f'-break-insert --source "{self.file}" --line {line}')
            assert f'fullname="{self.file}",line="{line}"' in ask("-exec-run", '*stopped')
            value = ask(f"-data-evaluate-expression {expression}").split('"')[1]
            ask("-gdb-exit", "^exit")
        return value
