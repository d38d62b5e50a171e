"""What a reader should know besides the numbers. Notes of one kind are merged by their subjects, never by parsing."""

from collections.abc import Iterable
from typing import Self

from thornbench.display.counted import listed

MOST_SUBJECTS = 40


class Note(str):
    """A sentence that remembers its `kind`, which is its template, and the `subject` that fills `{subject}`.

    `details` fill the template's other names.
    """

    kind: str
    subject: str

    def __new__(cls, kind: str, subject: str = "", **details: object) -> Self:
        note = super().__new__(cls, kind.format(subject=subject, **details))
        note.kind, note.subject = kind, subject
        return note

    def __reduce__(self) -> tuple[object, ...]:
        return str.__new__, (type(self), str(self)), vars(self)


def merged(notes: Iterable[str]) -> list[str]:
    """Three or more notes of one kind become the first, with the subjects of the others. Plain text stays as it is."""
    by_kind: dict[str, list[str]] = {}
    for note in dict.fromkeys(notes):
        kind = note.kind if isinstance(note, Note) and note.subject else note
        by_kind.setdefault(kind, []).append(note)
    sentences = []
    for first, *others in by_kind.values():
        subjects = [note.subject for note in others if isinstance(note, Note)]
        if len(subjects) > 1:
            sentences.append(f"{first} The like holds for {listed(subjects, MOST_SUBJECTS)}.")
        else:
            sentences += [first, *others]
    return sentences
