from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import thornbench as tb
from thornbench.config import studyfile
from thornbench.core import limits

TEXT = "title: Café\ndraws: 7\ndata:\n  ward_kept: 0.25\nmetric: log_loss\n"
TABLE = "data: {kind: table, path: a.csv, outcome: y, features: [x], shift: {column: c, source: [NO, 007]}}"


def load(text, settings=()):
    Path("study.yml").write_bytes(text.encode())
    return tb.Study.load("study.yml", settings)


def test_an_empty_file_is_the_thornbury_bench():
    study = load("")
    assert study == tb.Study()
    assert (study.draws, study.seeds, study.data, list(study.claims)) == (
        5,
        20,
        tb.Thornbury(),
        ["spread", "inversion"],
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff---\n" + TEXT.replace("\n", "  # why\r\n"),
        TEXT.replace(" ", "\xa0"),
        TEXT.replace("7", '"7"').replace("0.25", "25e-2"),
        TEXT.replace("log_loss", "Log Loss"),
    ],
)
def test_a_study_as_people_type_it(text):
    assert load(text) == tb.Study(title="Café", draws=7, data=tb.Thornbury(ward_kept=0.25), metric=tb.log_loss)


def test_words_stay_as_they_were_typed():
    study = load("description: 1.10\nwords: {outcome: NO, columns: {007: 1.50}}", ["repository=https://a.example/b#c"])
    assert (study.description, study.repository) == ("1.10", "https://a.example/b#c")
    assert (study.words.outcome, study.words.columns) == ("NO", {"007": "1.50"})


def test_norway_is_not_false():
    assert load(TABLE).data.shift.source[0] == "NO"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("drws: 5", "unknown key 'drws': did you mean 'draws'"),
        ("baseline: {hiden: 2}", "unknown key 'baseline.hiden': did you mean 'hidden'"),
        ("draws: 0", "draws: should be greater than or equal to 1"),
        ("draws: five", "draws: should be a whole number, not 'five'"),
        ("draws: true", "draws: should be a number"),
        ("seeds: 0", "seeds: should be greater than or equal to 1"),
        ("draws: 100000\nseeds: 21", "over the limit of 2,000,000 models"),
        ("data:", "data: should be a mapping"),
        ("data: {path: a.csv, outcome: y}", "add `kind: table`"),
        ("data: {kind: table}", "data.outcome: is missing"),
        ("data: {ward_noise: .nan}", "data.ward_noise: should be a finite number"),
        ("model: logistic", "such as {kind: logistic}"),
        ("model: {kind: logstic}", "did you mean 'logistic'"),
        ("model: {kind: python, factory: make}", 'model.factory: should be "module:function"'),
        ("metric: aurc", "did you mean 'auroc'"),
        ("repository: javascript:alert(1)", "repository: should be a web address"),
        ("words: {model: {a: b}}", "unknown key 'words.model': did you mean 'models'"),
        ("models: {}", "models: is empty"),
        ("claims: {a: {statistic: gap}}", "claims.a: give exactly one of `above`"),
        ("draws: 5\ndraws: 6", "line 2: broken YAML: found duplicate key"),
        ("data:\n\ttrain: 5", "line 2: broken YAML"),
        ("title: !!python/name:print", "broken YAML"),
        ("- draws", "should hold `key: value` lines"),
        ("a: &a [*a]", "over the limit"),
        pytest.param("a: " + "[" * 30 + "]" * 30, "over the limit of 20 levels", id="deep"),
        pytest.param("#" * (limits.STUDY_BYTES + 1), "Is it a study file", id="large"),
    ],
)
def test_a_bad_study_is_one_line_that_names_the_file_and_the_cause(text, message):
    with pytest.raises(tb.InputError) as caught:
        load(text)
    [line] = str(caught.value).splitlines()
    assert line.startswith("study.yml")
    assert message in line


def test_another_encoding_is_refused():
    Path("study.yml").write_bytes(TEXT.encode("cp1252"))
    with pytest.raises(tb.InputError, match="Save it as UTF-8"):
        tb.Study.load("study.yml")


def test_settings_change_one_key_each():
    settings = ["title=A: b # c", "claims.spread.above=3", "data.decimal=,", "data.date_format=%d/%m/%Y"]
    study = load(TABLE, [*settings, "data.features=[a, b]"])
    assert (study.title, study.claims["spread"].above, study.claims["inversion"].below) == ("A: b # c", 3, -0.5)
    assert (study.data.decimal, study.data.date_format, study.data.features) == (",", "%d/%m/%Y", ("a", "b"))
    assert tb.Study().claims["spread"].above == 2


@pytest.mark.parametrize(("setting", "message"), [("draws", "KEY=VALUE"), ("draws.many=1", "has no keys")])
def test_a_bad_setting(setting, message):
    with pytest.raises(tb.InputError, match=message):
        load(TEXT, [setting])


def test_paths_are_relative_to_the_study(tmp_path):
    (tmp_path / "book").mkdir()
    (tmp_path / "book/study.yml").write_text(TABLE)
    study = tb.Study.load(".").changed({"data.train": 10})
    assert (study.data.path, study.store) == (tmp_path / "book/a.csv", tmp_path / "book/.thornbench")


def test_yaml_is_written_as_it_was_read():
    assert studyfile.to_yaml(studyfile.parse_yaml(TEXT, "text")) == TEXT


@pytest.mark.parametrize("label", ["2009_10", "042", "345.10", "0x1F", "1e3", "TRUE", "2024-1-5", "NULL", "+1"])
def test_a_label_keeps_its_spelling(label):
    assert load(TABLE.replace("007", label)).data.shift.source == ("NO", label)
    assert load(TABLE, [f"data.shift.source={label}"]).data.shift.source == (label,)


def test_only_labels_become_text():
    text = "a: &n 0.10\nsource: *n\n0.10: {params: {model: 0.10}, above: 0.10}\nwhere: {rate: 1e-3}\nmissing:"
    assert studyfile.parse_yaml(text, "text") == {
        "a": 0.1,
        "source": "0.10",
        "0.10": {"params": {"model": 0.1}, "above": 0.1},
        "where": {"rate": "1e-3"},
        "missing": None,
    }


@given(st.lists(st.sampled_from(["NO", "on", "1:30", "010", "0o7", "1_0", "~", "1e3", "=", 1e-05, 1e22]) | st.text()))
def test_what_is_written_reads_the_same_under_yaml_1_1(values):
    fields = {"values": values, "no": 1}
    text = studyfile.to_yaml(fields)
    assert yaml.safe_load(text) == studyfile.parse_yaml(text, "text") == fields
