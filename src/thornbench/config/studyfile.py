"""Study files as plain data: reading YAML within limits, changing keys, and writing it back."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.representer import SafeRepresenter
from ruamel.yaml.resolver import VersionedResolver

from thornbench.core import limits
from thornbench.core.errors import InputError

USUAL_PLACES = (Path("study.yml"), Path("book/study.yml"))
FREE_TEXT = ("title", "description", "repository", "statement", "credit", "path", "decimal", "date_format")
# Keys that hold labels and names. YAML would make 2009_10, 042 and 345.10 numbers, and lose their spelling.
LABELS = {
    *("source", "from", "positive", "negative", "missing", "not_missing", "sheet", "command", "depends_on"),
    *("outcome", "features", "categorical", "column", "group", "model", "test", "reference", "against", "beats"),
    *("matches", "subgroups"),
    *FREE_TEXT,
}
ALL_LABELS = {"where", "columns", "words"}  # and so does everything under these
USERS_OWN = "params"  # under which YAML's own types stand
TEXT = "tag:yaml.org,2002:str"
_IMPLIED = (":int", ":float", ":bool", ":null", ":timestamp", ":value")


def find(folder: Path) -> Path | None:
    return next((folder / place for place in USUAL_PLACES if (folder / place).is_file()), None)


def read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > limits.STUDY_BYTES:
            raise InputError(f"{path} is over the limit of {limits.STUDY_BYTES:,} bytes. Is it a study file?")
        # Text copied from a web page brings no-break spaces, which YAML does not count as spaces.
        fields = parse_yaml(path.read_text(encoding="utf-8-sig").replace("\xa0", " "), str(path))
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if not isinstance(fields, dict | None):
        raise InputError(f"{path} should hold `key: value` lines, such as `draws: 5`.")
    return fields or {}


def parse_yaml(text: str | bytes, origin: str, key: str = "") -> Any:
    """`key` is the dotted key whose value this is, if it is not a whole study."""
    try:
        _check_size(text, origin)
        yaml = YAML(typ="safe", pure=True)
        if (node := yaml.compose(text)) is None:
            return None
        return yaml.constructor.construct_document(_keeping_labels(node, key.split(".")))
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{origin}, line {mark.line + 1}" if mark else origin
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise InputError(
            f"{where}: broken YAML: {problem[:200]}. "
            "Indent with spaces, give each key once, and put text with punctuation in quotes."
        ) from None


def _keeping_labels(node: Any, keys: list[str], in_list: bool = False) -> Any:
    """A copy in which names and labels are text. An alias may be a label in one place and a number in another."""

    def as_text(scalar: Any) -> Any:
        is_plain = isinstance(scalar, ScalarNode) and str(scalar.tag).endswith(_IMPLIED)
        return ScalarNode(TEXT, scalar.value, scalar.start_mark) if is_plain else scalar

    if USERS_OWN in keys:
        return node
    if isinstance(node, MappingNode):
        pairs = [(as_text(key), _keeping_labels(value, [*keys, str(key.value)])) for key, value in node.value]
        return MappingNode(node.tag, pairs, node.start_mark)
    if isinstance(node, SequenceNode):
        return SequenceNode(node.tag, [_keeping_labels(item, keys, True) for item in node.value], node.start_mark)
    is_label = keys[-1] in LABELS or ALL_LABELS & set(keys)
    return as_text(node) if is_label and (in_list or node.value not in ("", "~", "null")) else node


def _check_size(text: str | bytes, origin: str) -> None:
    """Count values as aliases would expand them, before anything is built."""
    values, sizes = 0, {}
    open_collections: list[tuple[str | None, int]] = []
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            sizes[event.anchor] = limits.STUDY_VALUES  # an alias inside its own anchor never ends
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = values - before
        values += sizes.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if len(open_collections) > limits.STUDY_DEPTH or values > limits.STUDY_VALUES:
            raise InputError(
                f"{origin} is over the limit of {limits.STUDY_DEPTH} levels of nesting "
                f"or {limits.STUDY_VALUES:,} values. Simplify it."
            )


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """`data.ward_kept=1` and the like. A value is YAML, unless its key takes free text."""
    parsed = {}
    for setting in settings:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or not all(key.split(".")) or key.count(".") >= limits.STUDY_DEPTH:
            raise InputError(f"'{setting}' should be KEY=VALUE, such as data.ward_kept=1.")
        is_text = key.rpartition(".")[2] in FREE_TEXT
        parsed[key] = value if is_text else parse_yaml(value, f"the value of {key}", key)
    return parsed


def with_settings(fields: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the fields with each dotted key set."""
    changed = dict(fields)
    for key, value in settings.items():
        *parents, last = key.split(".")
        node = changed
        for parent in parents:
            child = node.get(parent)
            if not isinstance(child, Mapping | BaseModel | None):
                raise InputError(f"Cannot set {key}: '{parent}' is a single value and has no keys.")
            node[parent] = dict(child or {})
            node = node[parent]
        node[last] = value
    return changed


class _Portable(SafeRepresenter):
    """For YAML 1.1 too, in which NO is false, 1:30 is 90 and 1e-05 is text."""

    def represent_str(self, data: str) -> Any:
        is_text = VersionedResolver((1, 1)).resolve(ScalarNode, data, (True, False)) == TEXT
        has_break = any(mark in data for mark in "\x85\u2028\u2029")
        if has_break:
            return self.represent_scalar(TEXT, data, style='"')
        return self.represent_scalar(TEXT, data, style=None if is_text else "'")

    def represent_float(self, data: float) -> Any:
        node = super().represent_float(data)
        node.value = node.value if "." in node.value else node.value.replace("e", ".0e")
        return node


_Portable.add_representer(str, _Portable.represent_str)
_Portable.add_representer(float, _Portable.represent_float)


def to_yaml(fields: Mapping[str, Any]) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = _Portable
    yaml.default_flow_style = False
    yaml.width = limits.STUDY_BYTES  # a long key would be folded into YAML that cannot be read back
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(fields, text)
    return text.getvalue()
