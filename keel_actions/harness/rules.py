"""The rule engine: blocks or masks words, patterns and secrets in any JSON value."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from keel_actions.agent.rules import Action, Place, Rule
from keel_actions.core.patterns import compiled
from keel_actions.core.text import as_read
from keel_actions.harness.secrets import MASK, Span, masked, names_a_secret, secret_spans, well_formed

SECRET_RULE = "secret"

# A letter or digit of a script that puts spaces between words: not Thai, Lao, Chinese, Japanese or Korean.
_LETTER = r"[^\W_\u0e00-\u0eff\u2e80-\ud7ff]"


class Screened(NamedTuple):
    # What blocks is masked here too.
    value: Any
    fired: tuple[str, ...]
    blocked: bool


def _plain(text: str) -> str:
    return text if text.isascii() else as_read(well_formed(text))


def _whole(phrase: str) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, phrase[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, phrase[-1]) else ""
    return before + r"\s+".join(map(re.escape, phrase.split())) + after


@cache
def _matchers(words: tuple[str, ...], patterns: tuple[str, ...]) -> list[Any]:
    phrases = sorted(filter(None, (_plain(word).strip() for word in words)), key=len, reverse=True)
    by_word = [re.compile("|".join(map(_whole, phrases)), re.IGNORECASE)] if phrases else []
    return [*by_word, *map(compiled, patterns)]


def _spans(rule: Rule, text: str) -> Iterator[Span]:
    for matcher in _matchers(rule.words, rule.patterns):
        yield from (match.span() for match in matcher.finditer(text) if match.end() > match.start())


def rule_matches(rule: Rule, text: str) -> bool:
    return any(_spans(rule, _plain(text)))


def json_in(text: str) -> Any:
    """The object or array that the text is, or else the text."""
    if text.lstrip().startswith(("{", "[")):
        try:
            return json.loads(text, parse_constant=str)
        except (ValueError, RecursionError):
            pass
    return text


class _Pass:
    """One walk over a value, which remembers what fired."""

    def __init__(self, rules: Sequence[Rule], secrets: Sequence[str]) -> None:
        self.rules, self.secrets = rules, secrets
        self.fired: dict[str, Action] = {}
        self.texts: dict[str, str] = {}

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(str(key)): self.field(str(key), item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, int | float) and not isinstance(value, bool):
            screened = self.text(str(value))
            return value if screened == str(value) else screened
        return value

    def field(self, key: str, value: Any) -> Any:
        if isinstance(value, str) and value not in ("", MASK) and names_a_secret(key):
            self.fired[SECRET_RULE] = Action.MASK
            return MASK
        return self.value(value)

    def text(self, text: str) -> str:
        if text not in self.texts:
            self.texts[text] = self.spans_masked(self.decoded(text))
        return self.texts[text]

    def decoded(self, text: str) -> str:
        """JSON's escapes would hide a word, so text that is JSON is screened as the value it spells."""
        value = json_in(text)
        if value is text or (screened := self.value(value)) == value:
            return text
        return json.dumps(screened, ensure_ascii=False)

    def spans_masked(self, text: str) -> str:
        plain = _plain(text)
        spans = list(secret_spans(plain, self.secrets))
        if spans:
            self.fired[SECRET_RULE] = Action.MASK
        for rule in self.rules:
            if found := list(_spans(rule, plain)):
                # A team's rule may share an id with the platform's, and must not soften it.
                if self.fired.get(rule.id) is not Action.BLOCK:
                    self.fired[rule.id] = rule.action
                spans += found
        return masked(plain, spans) if spans else well_formed(text)


class Rulebook:
    """`secrets` are values to mask wherever they appear, beside whatever looks like a credential."""

    def __init__(self, rules: Iterable[Rule], secrets: Iterable[str] = ()) -> None:
        self._rules = tuple(rules)
        self._secrets = tuple(map(_plain, secrets))

    def screen(self, value: Any, *places: Place) -> Screened:
        """With no place, only secrets are masked."""
        rules = [rule for rule in self._rules if any(place in rule.applies_to for place in places)]
        walk = _Pass(rules, self._secrets)
        screened = walk.value(value)
        return Screened(screened, tuple(walk.fired), Action.BLOCK in walk.fired.values())

    def conceal(self, value: Any) -> Any:
        """Fit to show beside an answer, as a trace or an error is."""
        return self.screen(value, Place.TOOL_RESULT, Place.ANSWER).value
