core_sources += files(
  'accounts.c',
  'budget.c',
  'census.c',
  'classlist.c',
  'keys.c',
  'names.c',
  'person.c',
  'sudoers.c',
  'userdb.c',
)
