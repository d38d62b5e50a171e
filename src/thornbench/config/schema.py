"""The base of everything that a study file can describe. It is frozen and validated, and its errors are short."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from thornbench.core import limits
from thornbench.core.errors import InputError, suggestion


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


def _beside_study(path: Path, info: ValidationInfo) -> Path:
    with suppress(RuntimeError):  # such as Excel's ~$patients.xlsx, which is nobody's home
        path = path.expanduser()
    return ((info.context or {}).get("folder", Path()) / path).absolute()


def _as_list(value: object) -> object:
    if isinstance(value, set):
        return sorted(value, key=str)  # the order of features decides scores, and a set's changes between runs
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return list(value)
    return None if value is None else [value]


Whole = Annotated[int, BeforeValidator(_not_a_boolean)]
Real = Annotated[float, BeforeValidator(_not_a_boolean), Field(allow_inf_nan=False)]
DrawCount = Annotated[Whole, Field(ge=1, le=limits.DRAWS)]
SeedCount = Annotated[Whole, Field(ge=1, le=limits.SEEDS)]
RowCount = Annotated[Whole, Field(ge=2, le=limits.ROWS)]
RootSeed = Annotated[Whole, Field(ge=0, lt=2**64)]
StudyPath = Annotated[Path, AfterValidator(_beside_study)]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneOrMany = BeforeValidator(_as_list)
Wrapper = Callable[[Any], object]


def _explain(error: ValidationError) -> str:
    problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    match problem["type"]:
        case "unknown_key":
            name = ".".join(filter(None, [key, problem["ctx"]["key"]]))
            return f"unknown key '{name}': {problem['ctx']['remedy']}"
        case "missing":
            message = "is missing; add it"
        case "model_type" | "dict_type":
            message = "should be a mapping of `key: value` pairs"
        case "tuple_type":
            message = "should be a list, such as [a, b]"
        case "too_short":
            message = "is empty; list at least one"
        case "path_type":
            message = "should be the path of a file or folder"
        case "is_instance_of" if problem["input"] is None:
            message = "is empty; give it a name"
        case "too_long":
            message = f"has {len(problem['input']):,}, over the limit of {problem['ctx']['max_length']:,}"
        case "int_parsing" | "int_from_float":
            message = f"should be a whole number, not {problem['input']!r:.60}"
        case "float_parsing":
            message = f"should be a number, not {problem['input']!r:.60}"
        case _ if problem["type"] != "value_error" and isinstance(problem["input"], str | int | float | None):
            message += f", not {'empty' if problem['input'] is None else repr(problem['input'])[:60]}"
    return f"{key}: {message.rstrip('.')}".removeprefix(": ") + ("" if message.endswith("?") else ".")


if TYPE_CHECKING:
    _Base = BaseModel
else:

    class _ShortErrors(type(BaseModel)):
        # On the metaclass, because pydantic drops the validation context for a class with its own __init__.
        def __call__(cls, *values: Any, **fields: Any) -> Any:
            if len(values) > len(cls.positional):
                raise InputError(f"{cls.__name__}: pass these values by name.")
            try:
                return super().__call__(**dict(zip(cls.positional, values, strict=False)), **fields)
            except ValidationError as error:
                raise InputError(f"{cls.__name__}: {_explain(error)}") from None

    class _Base(BaseModel, metaclass=_ShortErrors):
        model_config = ConfigDict(defer_build=True)


class Schema(_Base):
    model_config = ConfigDict(
        frozen=True,
        arbitrary_types_allowed=True,
        coerce_numbers_to_str=True,
        populate_by_name=True,
        defer_build=True,
    )
    positional: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, fields: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in fields if isinstance(fields, Mapping) else ():
            if key not in known and key not in cls.model_fields:
                context = {"key": str(key), "remedy": suggestion(str(key), known)}
                raise PydanticCustomError("unknown_key", "unknown key", context)
        return fields

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        """Only the keys that differ from their defaults, so that it prints as it would be typed."""
        for name, value in self:
            field = type(self).model_fields[name]
            default = field.get_default(call_default_factory=True, validated_data=dict(self))
            is_default = type(value) is type(default) and value == default
            if field.repr and not field.exclude and not is_default:
                yield field.alias or name, os.fspath(value) if isinstance(value, Path) else value

    def __str__(self) -> str:
        return repr(self)

    @classmethod
    def parse(cls, fields: object, origin: str, folder: Path = Path()) -> Self:
        """Validate plain data. Errors name `origin`, and paths are relative to `folder`."""
        try:
            return cls.model_validate(fields, context={"folder": folder})
        except ValidationError as error:
            raise InputError(f"{origin}: {_explain(error)}") from None


def by_kind(kinds: Mapping[str, type[Schema]], *others: type[Schema], wrap: Wrapper | None = None) -> BeforeValidator:
    """Choose a class by the `kind` key, the first by default. `wrap` adopts an object of the user's, or gives None."""

    def choose(value: Any, info: ValidationInfo) -> Any:
        classes = (*kinds.values(), *others)
        if isinstance(value, classes):
            return value
        if not isinstance(value, Mapping | str | int | float | list | None):
            if wrap and (wrapped := wrap(value)):
                return wrapped
            names = ", ".join(dict.fromkeys(each.__name__ for each in classes))
            wanted = f"a function or one of {names}" if wrap else f"one of {names}"
            raise ValueError(f"should be {wanted}, not a {type(value).__name__}")
        kind = next(iter(kinds))
        if isinstance(value, str) and value in kinds and set(kinds[value].model_fields) == {"kind"}:
            value = {"kind": value}  # there is nothing more to say of it
        if not isinstance(value, Mapping):
            raise ValueError(f"should be a mapping such as {{kind: {value if str(value) in kinds else kind}}}")
        fitting = [name for name, each in kinds.items() if set(value) <= set(each.model_fields)]
        if "kind" not in value and fitting and kind not in fitting:
            raise ValueError(f"these keys need a kind; add `kind: {fitting[0]}`")
        kind = str(value.get("kind", kind)).strip().lower()
        if kind not in kinds:
            raise ValueError(f"unknown kind '{kind}': {suggestion(kind, kinds)}")
        return kinds[kind].model_validate({**value, "kind": kind}, context=info.context)

    return BeforeValidator(choose)


def by_name(known: Mapping[str, Any], wrap: type, noun: str) -> BeforeValidator:
    """Look a built-in up by name, or wrap the user's own function."""

    def choose(value: Any) -> Any:
        if value is None or isinstance(value, wrap):
            return value
        if callable(value):
            return wrap(value)
        name = str(value).strip().lower().replace(" ", "_").replace("-", "_")
        if name not in known:
            raise ValueError(f"unknown {noun} '{value}': {suggestion(name, known)}")
        return known[name]

    return BeforeValidator(choose)
