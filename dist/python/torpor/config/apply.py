"""Turns a configuration file's settings into one command's arguments and defaults."""

import contextlib
import ipaddress
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import click

from torpor.client.address import Address
from torpor.config.file import SITE, Section, Setting, is_forbidden
from torpor.cost.spelling import suggest
from torpor.errors import Unusable
from torpor.site.names import names_path
from torpor.text import say

# These mean the same to every command that has them. Any other belongs in a command's section.
OF_THE_BROKER = ("psk", "client-cert", "client-key", "ca", "key")
OF_THE_SITE = ("broker", "archive", "allow", "trust", "pins", "timezone", *OF_THE_BROKER)
YES, NO = ("yes", "true", "on", "1"), ("no", "false", "off", "0")


def check_sections(sections: dict[str, Section], root: click.Group, ctx: click.Context) -> None:
    """Refuses a slip of the pen, also where it does not concern the command that runs."""
    names = [SITE, *root.list_commands(ctx)]
    for name, section in sections.items():
        first = next(iter(section.values()))[0]
        if (word := name.partition(" ")[0]) not in names or (word == SITE and name != SITE):
            raise first.fault(f"there is no section [{name}]; {suggest(name, names)}")
    for name, settings in sections.get(SITE, {}).items():
        if name not in OF_THE_SITE:
            raise settings[0].fault(
                f"`{name}` is no setting of [{SITE}], which has {', '.join(OF_THE_SITE)}; "
                "a command's options go under its name, such as [serve]"
            )


def check_subcommands(sections: dict[str, Section], word: str, known: Collection[str]) -> None:
    for name, section in sections.items():
        if name.partition(" ")[0] == word and name not in known:
            first = next(iter(section.values()))[0]
            raise first.fault(f"there is no section [{name}]; {suggest(name, known)}")


class Configured:
    """What the command line gives comes first, then the command's section, then [site]."""

    def __init__(
        self, sections: dict[str, Section], name: str, command: click.Command, args: list[str]
    ) -> None:
        self._name = name
        self._ctx = click.Context(command, resilient_parsing=True)
        self._arguments = [p for p in command.params if isinstance(p, click.Argument)]
        options = [p for p in command.params if isinstance(p, click.Option)]
        self._options = {flag[2:]: p for p in options for flag in p.opts if flag.startswith("--")}
        self._broker = next((p for p in self._arguments if p.name in ("uri", "uris")), None)
        self._archive = next((p for p in self._arguments if p.name == "archive"), None)
        self._args = args
        self._words, self._given = self._split(options)
        own = sections.get(name, {})
        self._check_names(own)
        self._settings = self._of_site(sections.get(SITE, {}), own) | own
        insists = "allow" in own or any(s.text.lower() not in NO for s in self._filled("trust"))
        self._settle_trust()
        if not insists:
            self._spare_forbidden_allow()

    def arguments(self) -> list[str]:
        """With the broker and the archive filled in, if they were left out."""
        before, after = list[str](), list[str]()
        if self._broker and not self._names_broker():
            before = self._brokers()
        if self._archive and (settings := self._filled("archive")) and self._lacks_archive(before):
            archive = self._checked(self._archive, settings)
            before, after = (before, [archive]) if self._broker else ([archive], [])
        return [*before, *self._args, *after]

    def defaults(self) -> dict[str, Any]:
        return {
            str(option.name): self._checked(option, settings)
            for name, option in self._options.items()
            if option not in self._given and (settings := self._filled(name))
        }

    def _split(self, options: list[click.Option]) -> tuple[list[str], list[click.Parameter]]:
        """The words that are no options, and the options that were given."""
        lenient = click.Command(None, params=[*options, click.Argument(["words"], nargs=-1)])
        settings = self._ctx.command.context_settings
        ctx = click.Context(lenient, resilient_parsing=True, **settings)
        found, _, given = lenient.make_parser(ctx).parse_args(list(self._args))
        words = found.get("words")
        return list(words) if isinstance(words, tuple | list) else [], given

    def _check_names(self, section: Section) -> None:
        known = [*self._options, *["broker"] * bool(self._broker)]
        known += ["archive"] * bool(self._archive)
        for name, settings in section.items():
            if name not in known:
                hint = suggest(name, known)
                raise settings[0].fault(f"`torpor {self._name}` has no setting `{name}`; {hint}")

    def _of_site(self, site: Section, own: Section) -> Section:
        skipped = set[str]()
        if not self._broker:  # so that no key decrypts an export that was not asked to
            skipped |= {"broker", *OF_THE_BROKER}
        elif self._is_foreign([*site.get("broker", ()), *own.get("broker", ())]):
            # Trust stays, since a broker may just have been spelled another way.
            skipped |= {"archive", *OF_THE_BROKER, *["allow"] * ("trust" not in site | own)}
        if self._name == "provision":  # where --allow admits the device
            skipped |= {"allow", "trust"}
        decrypts = "key" in self._options and self._options["key"].multiple
        # The recorder needs no secret, and with a key `send` refuses sensors that have no owner.
        if not decrypts or self._name in ("archive record", "send"):
            skipped.add("key")
        return {name: settings for name, settings in site.items() if name not in skipped}

    def _settle_trust(self) -> None:
        """`trust` names the files themselves, or says whether `allow` is to bar all others."""
        trust, allow = self._filled("trust"), self._filled("allow")
        self._settings = {n: s for n, s in self._settings.items() if n not in ("trust", "allow")}
        word = trust[0].text.lower() if trust else "no"
        if any(setting.text.lower() in (*YES, *NO) for setting in trust):
            _only(trust)
        if word in YES and not allow:
            raise trust[0].fault("`trust = yes` needs the line `allow = FILE`")
        file = allow if word in (*YES, *NO) else trust
        if not any(self._options.get(name) in self._given for name in ("trust", "allow")):
            strict = word not in NO and "trust" in self._options
            self._settings["trust" if strict else "allow"] = file if strict else allow or file

    def _spare_forbidden_allow(self) -> None:
        """A whole command line also serves a user who is barred from the site's files."""
        option = self._options.get("allow")
        if not option or option.required or self.arguments() != self._args:
            return
        for setting in self._filled("allow"):
            path = Path(setting.as_path())
            if barred := next(filter(is_forbidden, (path, names_path(path))), None):
                say(f"warning: you may not read {barred}, so no name, limit or revocation counts")
                self._settings.pop("allow", None)

    def _filled(self, name: str) -> list[Setting]:
        """An empty value takes back what [site] has set."""
        return [setting for setting in self._settings.get(name, ()) if setting.text]

    def _names_broker(self) -> bool:
        if self._words and _is_broker(self._words[0]):
            return True
        # A bare host name is told from a sensor's name by the number of words.
        open_ended = any(p.nargs < 0 for p in self._arguments if p is not self._broker)
        return not open_ended and len(self._words) >= len(self._arguments)

    def _is_foreign(self, brokers: list[Setting]) -> bool:
        named = [word for word in self._words if _is_broker(word)] or self._words[:1]
        ours = _origins(uri for setting in brokers for uri in _uris(setting))
        return bool(ours) and self._names_broker() and ours.isdisjoint(_origins(named))

    def _brokers(self) -> list[str]:
        settings = self._filled("broker")
        uris = [uri for setting in settings for uri in _uris(setting)]
        for setting in settings:
            try:
                for uri in _uris(setting):
                    _address(uri)
            except Unusable as error:
                raise setting.fault(error.message) from None
        if len(uris) > 1 and self._broker and self._broker.nargs == 1:
            raise settings[0].fault(f"there are several sites; give `torpor {self._name}` one URI")
        return uris

    def _lacks_archive(self, brokers: list[str]) -> bool:
        if self._broker:
            return all(map(_is_broker, self._words)) and bool(brokers or self._words)
        return len(self._words) < len(self._arguments)

    def _checked(self, param: click.Parameter, settings: list[Setting]) -> Any:
        """As it would be typed, once it is known to be usable."""
        texts = []
        for setting in settings if param.multiple else [_only(settings)]:
            is_path = isinstance(param.type, click.Path) and not re.search("://|=", setting.text)
            texts.append(setting.as_path() if is_path else setting.text)
            try:
                param.type.convert(texts[-1], param, self._ctx)
            except click.BadParameter as error:
                raise setting.fault(f"{setting.name}: {error.message}") from None
        return texts if param.multiple else texts[0]


def _only(settings: list[Setting]) -> Setting:
    first, *others = settings
    if others:
        raise others[0].fault(f"`{first.name}` takes one value, and has one on line {first.line}")
    return first


def _uris(setting: Setting) -> list[str]:
    """Blanks and semicolons part sites. Commas join the brokers of one."""
    joined = re.sub(r"\s*,\s*", ",", setting.text)
    return [uri.strip(",") for uri in re.split(r"[\s;]+", joined) if uri.strip(",")]


def _address(uri: str) -> Address:
    """Only its hosts and ports, for which no credentials are needed."""
    return Address.parse(re.sub(r"(?i)coaps://([^/:@,]*@)?", "coaps+tcp://", uri))


def _origins(uris: Iterable[str]) -> set[str]:
    found = set()
    for part in (part for uri in uris for part in uri.split(",")):
        with contextlib.suppress(Unusable):
            found.add(_address(part).origin.partition("://")[2])
    return found


def _is_broker(word: str) -> bool:
    host = re.sub(r":\d+$", "", re.split("[,/]", word)[0])
    with contextlib.suppress(ValueError):
        return bool(ipaddress.ip_address(host.strip("[]").partition("%")[0]))
    return host == "localhost" or re.match(r"(?i)coap[\w+]*://|[\w.-]+:\d{4,5}$", word) is not None
