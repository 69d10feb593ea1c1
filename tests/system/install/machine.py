"""A throwaway view of this machine on which dpkg installs for real, with a stand-in for systemd."""

import re
import shlex
import subprocess

# Changes to the system's folders go to memory, and /dev/net/tun gets the mode that udev gives it.
MOUNTS = """
set -e
mount -t tmpfs none /run
for folder in etc usr var; do
    mkdir -p /run/layers/$folder /run/layers/$folder.work
    mount -t overlay none /$folder \
        -o lowerdir=/$folder,upperdir=/run/layers/$folder,workdir=/run/layers/$folder.work
done
mount -t tmpfs none /dev/net
mknod -m 666 /dev/net/tun c 10 200
echo mounted
exec cat
"""
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


class Machine:
    def __init__(self, spawn, host):
        self._spawn = spawn
        self.host = host
        keeper = spawn(*host.prefix, "unshare", "--mount", "sh", "-c", MOUNTS)
        keeper.expect("^mounted$")
        enter = ["nsenter", "--target", str(keeper.popen.pid), "--mount", "--net"]
        self.prefix = [*enter, "env", "-i", f"PATH={PATH}"]

    def run(self, *args, status=0, **options):
        command = [*self.prefix, *map(str, args)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    def spawn(self, *args):
        return self._spawn(*self.prefix, *args)

    def configure(self, **settings):
        lines = "".join(f'{name}="{value}"\n' for name, value in settings.items())
        self.run("tee", "--append", "/etc/default/torpor", input=lines)

    def _read(self, *paths):
        return dict(re.findall(r'^(\w+)="?(.*?)"?$', self.run("cat", *paths), re.MULTILINE))

    def start(self, name):
        """Runs a unit's commands, the main one as its user and with no capability."""
        folder = "/lib/systemd/system"
        sandboxes = self.run("find", folder, "-name", "sandbox.conf").split()
        own = f"{folder}/{name}.service.d/sandbox.conf"
        sandbox = own if own in sandboxes else f"{folder}/torpor-.service.d/sandbox.conf"
        unit = self._read(f"{folder}/{name}.service", sandbox)
        assert unit["CapabilityBoundingSet"] == "" and unit["NoNewPrivileges"] == "yes"
        # A file whose name starts with a dash is optional.
        defaults = unit.get("EnvironmentFile", "-")
        settings = {} if defaults.startswith("-") else self._read(defaults)
        user = unit["User"]
        for key, parent in (("StateDirectory", "/var/lib"), ("RuntimeDirectory", "/run")):
            if key in unit:
                owner = ["-m", unit[f"{key}Mode"], "-o", user, "-g", user]
                self.run("install", "-d", *owner, f"{parent}/{unit[key]}")
        if "ExecStartPre" in unit:
            environment = [f"{key}={value}" for key, value in settings.items()]
            self.run("env", *environment, *unit["ExecStartPre"].removeprefix("+").split())

        # As in systemd, $NAME gives any number of words and ${NAME} exactly one.
        words = []
        for word in unit["ExecStart"].split():
            if word.startswith("${"):
                words.append(settings[word[2:-1]])
            else:
                words += shlex.split(settings[word[1:]]) if word.startswith("$") else [word]
        masked = ["sh", "-c", f'umask {unit["UMask"]}; exec "$@"', "sh"]
        return self.spawn(*self.as_user(user, unit.get("SupplementaryGroups")), *masked, *words)

    def as_user(self, user, group=None):
        groups = f"--groups={group}" if group else "--clear-groups"
        nothing = ["--bounding-set=-all", "--inh-caps=-all", "--no-new-privs"]
        return ["setpriv", f"--reuid={user}", f"--regid={user}", groups, *nothing]
