"""How the results were made, in forms that can be published: no path of this machine, and no patient."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from thornbench.config import studyfile
from thornbench.core.counted import Given, Part, Text, how_many, join, say, table_html
from thornbench.core.files import to_csv, write_atomically
from thornbench.data.scores.file import ScoresFile
from thornbench.data.table import Table
from thornbench.models.linear import Logistic
from thornbench.models.mlp.model import MLP
from thornbench.models.python_model import PythonModel
from thornbench.report.blocks import Block
from thornbench.study import Study
from thornbench.verdicts import wording
from thornbench.verdicts.claims import FEWEST_DRAWS
from thornbench.verdicts.results import Results

DOWNLOADS = {"scores.csv": "the scores", "verdicts.json": "the verdicts", "study.yml": "the study, as built"}


def published_study(study: Study, results: Results) -> str:
    """With the downloaded scores, this is enough to judge the claims again, even without the table."""
    fields: dict[str, Any] = study.model_dump(mode="json", by_alias=True, exclude_none=True)
    if isinstance(study.data, ScoresFile):
        fields = {key: fields[key] for key in ("title", "metric", "claims")}
        fields["data"] = {"kind": "scores", "path": "scores.csv"}
    elif isinstance(study.data, Table):
        fields["data"]["path"] = Path(fields["data"]["path"]).name
    if "long_run" not in study.model_fields_set:
        fields.pop("long_run", None)
    if results.resplit:
        fields["resplit"] = results.resplit.model_dump()
    return studyfile.to_yaml(fields)


def write_downloads(study: Study, results: Results, site: Path) -> None:
    contents = to_csv(results.scores), results.to_json(), published_study(study, results)
    for name, text in zip(DOWNLOADS, contents, strict=True):
        write_atomically(site / "downloads" / name, text.encode())


def downloads() -> Block:
    """For a page at the top level of the site."""
    links = (f'<li><a href="downloads/{name}" download>{name}</a>: {what}</li>' for name, what in DOWNLOADS.items())
    return Block(f"<ul>{''.join(links)}</ul>")


def parameters(study: Study, results: Results) -> Block:
    return Block(f'<pre class="thornbench-study">{Given(published_study(study, results)).html()}</pre>')


def versions(study: Study, results: Results) -> Block:
    """Stored draws keep the versions that trained them, which may be older than this build's."""
    records = [entry["provenance"] for entry in results.entries]
    rows: list[tuple[str, object]] = []
    if records:
        rows.append(
            (
                "Engine",
                f"{study.model.engine}, on {study.model.device}" if isinstance(study.model, MLP) else study.model.kind,
            )
        )
        rows.append(("Fingerprint of the training code", records[0]["parameters"]["code"]))
        for name in records[0]["versions"]:
            rows.append((f"Trained with {name}", ", ".join(sorted({record["versions"][name] for record in records}))))
    rows += [(f"Built with {name}", version(name)) for name in ("thornbench", "jupyter-book", "papermill", "seaborn")]
    return Block(table_html(["What", "Which"], [(label, Given(value)) for label, value in rows]))


def methods(study: Study, results: Results) -> Text:
    """A paragraph to paste into a paper."""
    unit = results.unit
    claims = [
        say(
            "The claim “{}” ({}; required share {}) held on {}: {}. Its typical value was {}. {}",
            wording.statement(finding),
            wording.rule(finding),
            Given(finding.claim.required_share),
            finding.tally,
            finding.verdict,
            wording.typical(finding),
            wording.left_out(finding),
        )
        for finding in results.claims.values()
    ]
    rule = say(
        "Given at least {}, a claim was said to survive if it held on its required share of them, to die if the "
        "one-sided 95% Clopper-Pearson upper bound on that share fell below the requirement, and otherwise to be "
        "undecided. Intervals are t intervals over {}s, on the log scale for ratios and on Fisher's z for "
        "correlations{}.",
        how_many(FEWEST_DRAWS, unit),
        unit,
        ", with a Nadeau-Bengio variance correction extended to the training and shifted rows"
        if results.resplit
        else "",
    )
    credit = Given(study.data.credit) if isinstance(study.data, Table) and study.data.credit else ""
    software = say("The analysis used {}.", Given(f"thornbench {version('thornbench')}"))
    return join([_design(study, results), rule, *claims, software, credit])


def _design(study: Study, results: Results) -> Text:
    if isinstance(study.data, ScoresFile):
        return say("We analysed held-out and shifted scores from {}.", results.heading)
    sizes = results.entries[0]["provenance"]["parameters"]["data"]
    origin, encoding = "independent samples of the synthetic Thornbury hospital", ""
    if isinstance(study.data, Table):
        origin = "disjoint parts of one table"
        if results.resplit:
            origin = "from one table, with the shifted side resampled with replacement"
        encoding = "Imputation, scaling and encoding were fitted on the training rows alone."
        encoding += " No patient was in more than one of the three sets." if study.data.group else ""
    design = say(
        "We trained {} with {} on each of {} ({}), using up to {} training, {} held-out and {} shifted rows a {}.",
        _model(study.model),
        how_many(results.seeds, "seed"),
        how_many(results.draws, results.unit),
        origin,
        *(Given(sizes[side]) for side in ("train", "held_out", "shifted")),
        results.unit,
    )
    return join([design, encoding, say("The baseline was {}.", _model(study.baseline)) if study.baseline else ""])


def _model(model: MLP | Logistic | PythonModel) -> Part:
    if isinstance(model, MLP):
        return say(
            "a network of {} tanh units (Adam, learning rate {}, batches of {}, {})",
            *map(Given, (model.hidden, model.learning_rate, model.batch_size)),
            how_many(model.epochs, "epoch"),
        )
    return (
        "a logistic regression" if isinstance(model, Logistic) else say("the model built by {}", Given(model.factory))
    )
