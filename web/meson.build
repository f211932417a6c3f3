run_command('../scripts/fetch-web', check: true)
esbuild = find_program('esbuild')
web_sources = files(
  '../share/guide/search-words.json',
  'api.ts',
  'app.tsx',
  'bars.tsx',
  'chart.tsx',
  'draft.ts',
  'focus.ts',
  'form.tsx',
  'format.ts',
  'guide.ts',
  'icons.tsx',
  'jsx.ts',
  'navigation.tsx',
  'parts.tsx',
  'period.tsx',
  'plot.ts',
  'router.ts',
  'series.ts',
  'style.css',
  'terminal.ts',
  'types.ts',
  'units.ts',
  'pages/account.tsx',
  'pages/admin.tsx',
  'pages/application.tsx',
  'pages/apps.tsx',
  'pages/backups.tsx',
  'pages/cluster.tsx',
  'pages/compose.tsx',
  'pages/crumbs.tsx',
  'pages/editor.tsx',
  'pages/endpoint-start.tsx',
  'pages/endpoints.tsx',
  'pages/events.tsx',
  'pages/factor.tsx',
  'pages/files.tsx',
  'pages/gpu.tsx',
  'pages/gpu-charts.tsx',
  'pages/gpus.tsx',
  'pages/job-use.tsx',
  'pages/job.tsx',
  'pages/job-list.tsx',
  'pages/jobs.tsx',
  'pages/launches.tsx',
  'pages/leaving.tsx',
  'pages/limits.tsx',
  'pages/lobby.tsx',
  'pages/log.tsx',
  'pages/node.tsx',
  'pages/operations.tsx',
  'pages/overview.tsx',
  'pages/preview.tsx',
  'pages/project-listing.tsx',
  'pages/project-state.tsx',
  'pages/project.tsx',
  'pages/projects.tsx',
  'pages/report.tsx',
  'pages/requests.tsx',
  'pages/resources.tsx',
  'pages/roster.tsx',
  'pages/shares.tsx',
  'pages/storage.tsx',
  'pages/templates.ts',
  'pages/terminals.tsx',
  'pages/uploads.tsx',
  'pages/usage.tsx',
  'pages/warnings.tsx',
  'styles/base.css',
  'styles/charts.css',
  'styles/guide.css',
  'styles/layout.css',
  'styles/navigation.css',
  'styles/pages.css',
  'styles/parts.css',
  'styles/terminal.css',
)
bundles = {}
# A browser loads no module into a page that was opened as a file.
foreach name, entry : {'app': ['app.tsx', 'esm'], 'plot': ['plot.ts', 'esm'], 'terminal': ['terminal.ts', 'esm'],
                       'guide': ['guide.ts', 'iife']}
  bundles += {name: custom_target(name,
    input: entry[0],
    output: name == 'plot' ? ['plot.js'] : [name + '.js', name + '.css'],
    depend_files: web_sources,
    command: [esbuild, '@INPUT@', '--bundle', '--minify', '--format=' + entry[1], '--target=es2020', '--log-level=warning',
              entry[0].endswith('.tsx') ? '--inject:' + meson.current_source_dir() / 'jsx.ts' : [],
              '--tsconfig=' + meson.current_source_dir() / 'bundle.json',
              '--outfile=@OUTPUT0@'])}
endforeach
places = [meson.current_source_dir(), meson.current_build_dir()]
web = import('gnome').compile_resources('web', 'resources.xml', c_name: 'web',
  source_dir: places, dependencies: [bundles['app'], bundles['plot'], bundles['terminal']])
guide_web = import('gnome').compile_resources('guide-web', 'guide.xml', c_name: 'guide_web',
  source_dir: places, dependencies: bundles['guide'])

# The route tables of the two programs that serve the API are generated from its OpenAPI file.
generate_routes = find_program('../scripts/generate-routes')
route_tables = {}
foreach name : ['portal', 'session']
  route_tables += {name: custom_target(name + '-routes',
    input: '../share/portal/openapi.yaml',
    output: name + '_routes.c',
    command: [generate_routes, name, '@INPUT@'],
    capture: true)}
endforeach

# The top meson.build adds these sources to the programs of these names.
generated_sources = {'portal': [web, route_tables['portal']], 'session': [route_tables['session']]}
