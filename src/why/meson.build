core_sources += files(
  'array.c',
  'ending.c',
  'output.c',
  'story.c',
  'use.c',
  'waiting.c',
  'why.c',
)
