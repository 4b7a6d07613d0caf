"""The schema of a command's settings. It checks them, makes their flags, and guards a resume."""

import argparse
import typing
from collections.abc import Collection
from typing import Any, ClassVar, Self

import pydantic

from powergrid_jax._io.entries import listing, plain, shown

from . import cli

Flags = dict[str, dict[str, Any]]  # by name: the keywords of argparse's `add_argument`

_READERS: dict[Any, dict[str, Any]] = {
    bool: {"action": argparse.BooleanOptionalAction},
    int: {"type": cli.whole_number, "metavar": "N"},
    float: {"type": float, "metavar": "X"},
}
_KINDS = {"bool": "True or False", "int": "a whole number", "float": "a number", "string": "a text"}


def setting(default: Any, about: str, lowest: Any = None, highest: Any = None) -> Any:
    """A field that is also a flag."""
    return pydantic.Field(default, description=about, ge=lowest, le=highest)


def flag_for(kind: Any, about: str, default: Any = None) -> dict[str, Any]:
    """How argparse reads a value of this type. A flag that is not given is None."""
    if isinstance(default, tuple):
        default = " ".join(map(str, default))
    text = f"{default:,}" if type(default) is int else default
    flag = {"help": about if default in ("", None) else f"{about} (default: {text})"}
    if typing.get_origin(kind) is tuple:
        item = typing.get_args(kind)[0]
        is_number = int in (getattr(item, "__origin__", item), *map(type, typing.get_args(item)))
        return flag | {"nargs": "*"} | (_READERS[int] if is_number else {"metavar": "NAME"})
    return flag | _READERS.get(int if kind == int | None else kind, {"metavar": "NAME"})


def add_flags(parser: Any, flags: Flags) -> None:
    for name, reading in flags.items():
        parser.add_argument(cli.flag(name), **reading)


class Settings(pydantic.BaseModel, frozen=True, extra="forbid", strict=True, defer_build=True):
    """A bad value raises a ValueError. A field's `title` stands for it in a refused resume."""

    may_change: ClassVar[Collection[str]] = ()  # on a resume

    def __init__(self, **given: Any) -> None:
        try:
            super().__init__(**given)
        except pydantic.ValidationError as error:
            raise ValueError(self._message(error.errors()[0])) from None

    @classmethod
    def flags(cls) -> Flags:
        fields = ((name, field) for name, field in cls.model_fields.items() if field.description)
        return {name: flag_for(f.annotation, str(f.description), f.default) for name, f in fields}

    @classmethod
    def given_in(cls, options: argparse.Namespace) -> dict[str, Any]:
        return {n: v for n in cls.model_fields if (v := getattr(options, n, None)) is not None}

    def replace(self, **changes: Any) -> Self:
        return type(self)(**dict(self) | changes)

    def resumed(self, **given: Any) -> Self:
        """These stored settings with the `given` ones, which must agree unless they may change."""
        wanted = self.replace(**given)
        before, after = self.to_compare(), wanted.to_compare()
        for name in before | after:
            old, new = before.get(name), after.get(name)
            if old != new and name not in self.may_change:
                title = getattr(type(self).model_fields.get(name), "title", None)
                change = f" from {'its default' if old is None else old} to {new}"
                what = title or f"`{name}`{'' if isinstance(old, dict) else change}"
                raise ValueError(f"`resume` cannot change {what}")
        return wanted

    def to_compare(self) -> dict[str, Any]:
        return dict(self)

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _as_people_write_it(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        """From Python, 1e7 serves as a count, 64 as (64,), and NumPy's numbers as Python's."""
        kind = cls.model_fields[str(info.field_name)].annotation
        value = plain(list(value) if isinstance(value, range) else value)
        if typing.get_origin(kind) is tuple:
            return tuple(map(_whole, value if isinstance(value, list) else [value]))
        return _whole(value) if kind is int else value

    @classmethod
    def _message(cls, error: Any) -> str:
        problem, value = error["type"], error["input"]
        if problem == "value_error":
            return str(error["ctx"]["error"])
        name, *item = error["loc"]
        if problem == "extra_forbidden":
            return f"unknown setting {name!r}"
        field = cls.model_fields[name]
        if item and (kind := typing.get_args(field.annotation)[0]):
            field = pydantic.fields.FieldInfo.from_annotation(kind)
        if problem == "literal_error":
            valid = listing(filter(None, typing.get_args(field.annotation)))
            return f"unknown `{name}` {shown(value)}; valid choices: {valid}"
        if problem.endswith("_than_equal"):
            lowest, highest = field.metadata[0].ge, field.metadata[1].le
            return f"`{name}` must be from {lowest:,} to {highest:,}, not {value:,}"
        wanted = _KINDS.get(problem.removesuffix("_type"))
        return (
            f"`{name}` must be {wanted}, not {shown(value)}"
            if wanted
            else f"`{name}`: {error['msg']}"
        )


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value
