core_sources += files(
  'annex.c',
  'book.c',
  'errands.c',
  'examples.c',
  'facts.c',
  'markdown.c',
  'needs.c',
  'press.c',
  'pupil.c',
  'shell.c',
  'terminal.c',
  'trial.c',
)
