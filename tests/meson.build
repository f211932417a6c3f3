unit_tests = []
foreach name : ['accountd', 'admin', 'alerts', 'arrays', 'booking', 'series', 'charges', 'check', 'containers', 'copies', 'endpoints', 'extras', 'fleet', 'gpu_layout', 'gpu_metrics',
                'gpu_test', 'guide', 'hardware', 'health', 'history', 'hooks', 'host', 'hostlist', 'import', 'limits', 'login',
                'monitor', 'overview', 'people', 'process', 'purge', 'quantities', 'rates', 'render', 'report', 'rosters', 'rpc', 'sampler', 'site', 'slicing', 'slurm', 'software',
                'storage', 'uptime', 'why', 'wireguard']
  program = executable('test-' + name, 'unit' / name + '.c',
    c_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    dependencies: core,
    build_by_default: false)
  test(name, program, protocol: 'tap', timeout: 300)
  unit_tests += program
endforeach
alias_target('unit-tests', unit_tests)

if compiler.get_id() == 'clang'
  fuzzers = []
  foreach name, wrapped : {
    'directives': [], 'http': [], 'import': [], 'people': [], 'site': [], 'values': [],
    'accountd': ['run_to_end', 'run_system', 'getsockopt', 'alarm'],
    'slurm': ['run_to_end', 'g_uuid_string_random'],
  }
    link_args = ['-fsanitize=fuzzer']
    foreach function : wrapped
      link_args += '-Wl,--wrap=' + function
    endforeach
    fuzzers += executable('fuzz-' + name, 'fuzz' / name + '.c',
      c_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
      link_args: link_args,
      dependencies: core,
      build_by_default: false)
  endforeach
  alias_target('fuzzers', fuzzers)
endif
