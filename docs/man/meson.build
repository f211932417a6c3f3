scdoc = find_program('scdoc')
site_reference = custom_target('tarn-site.5.scd', output: 'tarn-site.5.scd', capture: true,
  command: [find_program('../../scripts/site-reference'), 'scdoc'], depend_files: '../../share/site.schema.json')
foreach page, source : {'sinteractive.1': 'sinteractive.1.scd', 'tarn.1': 'tarn.1.scd', 'tarn-site.5': site_reference}
  custom_target(page, input: source, output: page,
    command: scdoc, feed: true, capture: true,
    install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[1])
endforeach
