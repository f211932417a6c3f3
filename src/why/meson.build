core_sources += files(
  'ending.c',
  'output.c',
  'story.c',
  'use.c',
  'waiting.c',
  'why.c',
)
