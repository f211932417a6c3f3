unit_tests = []
foreach name : ['admin', 'booking', 'check', 'extras', 'guide', 'hardware', 'host', 'hostlist', 'import',
                'people', 'purge', 'quantities', 'render', 'site', 'slurm', 'software', 'storage']
  program = executable('test-' + name, 'unit' / name + '.c',
    c_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    dependencies: core,
    build_by_default: false)
  test(name, program, protocol: 'tap', timeout: 300)
  unit_tests += program
endforeach
alias_target('unit-tests', unit_tests)

if compiler.get_id() == 'clang'
  executable('fuzz-directives', 'fuzz/directives.c',
    c_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    link_args: '-fsanitize=fuzzer',
    dependencies: core,
    build_by_default: false)
endif
