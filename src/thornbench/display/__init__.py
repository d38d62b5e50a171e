"""Numbers with their counts, sentences, notes and tables, as text, HTML or Markdown."""
