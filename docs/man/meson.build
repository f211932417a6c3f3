scdoc = find_program('scdoc')
foreach page : ['sinteractive.1', 'tarn.1', 'tarn-site.5']
  custom_target(page, input: page + '.scd', output: page,
    command: scdoc, feed: true, capture: true,
    install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[1])
endforeach
