"""Tables of the long runs."""

from collections.abc import Mapping

from thornbench.core.counted import Given, Part, Text, say, table_html
from thornbench.report.blocks import Block
from thornbench.results import Results
from thornbench.show import wording
from thornbench.verdicts.findings import Finding


def verdicts_by_world(worlds: Mapping[str, Results]) -> Block:
    def cell(finding: Finding) -> Text:
        template = "{}: held on {}; typical value {}. {}"
        return say(template, finding.verdict, finding.tally, wording.typical(finding), wording.left_out(finding))

    rows: list[list[Part]] = [[world, *map(cell, results.claims.values())] for world, results in worlds.items()]
    return Block(table_html(["World", *map(Given, next(iter(worlds.values())).claims)], rows))
