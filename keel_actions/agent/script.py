"""offline-model.yaml: what the scripted model does with each question."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from keel_actions.core.model import BlankIsEmpty, Model, OneOrMany, Text
from keel_actions.core.values import texts_in

PLACEHOLDER = re.compile(r"\$\{([^{}]*)\}")
CAPTURE = re.compile(r"\{([A-Za-z_]\w*)\}", re.ASCII)


def _expression(text: str) -> str:
    import jmespath

    try:
        jmespath.compile(text)
    except jmespath.exceptions.JMESPathError as error:
        raise ValueError(f"`{text}` is not JMESPath; write text as 'text' and numbers as `1`") from error
    return text


def _template(value: Any) -> Any:
    for text in texts_in(value):
        for expression in PLACEHOLDER.findall(text):
            _expression(expression)
    return value


def _each_capture_once(question: str) -> str:
    names = CAPTURE.findall(question)
    if len(set(names)) < len(names):
        raise ValueError("a name is captured twice; give each {capture} its own")
    return question


def _with_input(call: Any) -> Any:
    return {call: {}} if isinstance(call, str) else call


Template = Annotated[Any, AfterValidator(_template)]
Question = Annotated[Text, AfterValidator(_each_capture_once)]
Condition = Annotated[
    Annotated[Text, AfterValidator(_expression)] | None,
    Field(alias="if", description="JMESPath over the captures and each tool's result."),
]


class Call(Model):
    """TOOL: its input."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[dict[str, Template], BlankIsEmpty]]

    condition: Condition = None

    @property
    def tool(self) -> tuple[str, dict[str, Any]]:
        return next(iter(self.__pydantic_extra__.items()))

    @model_validator(mode="after")
    def _one_tool(self) -> Self:
        if len(self.__pydantic_extra__) != 1:
            raise ValueError("a call names one tool, with its input indented under it")
        return self


class Choice(Model):
    condition: Condition = None
    answer: Template = Field(description="Text, or fields. ${...} is JMESPath.")


class Line(Model):
    question: Annotated[tuple[Question, ...], OneOrMany] = Field(
        min_length=1, description="One wording or several. {name} captures text."
    )
    calls: Annotated[tuple[Annotated[Call, BeforeValidator(_with_input)], ...], OneOrMany] = Field(
        (), description="Made in order."
    )
    answer: Template = Field(None, description="Text, or fields. ${...} is JMESPath.")
    answers: Annotated[tuple[Choice, ...], OneOrMany] = Field(
        (), description="In place of answer: the first whose `if` holds."
    )

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if (self.answer is None) == (not self.answers):
            raise ValueError("give either answer or answers")
        return self


class Script(Model):
    format: Literal[1] = 1
    lines: Annotated[tuple[Line, ...], OneOrMany] = Field((), description="The first that fits is used.")
