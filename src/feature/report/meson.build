core_sources += files(
  'html_parts.c',
  'report.c',
  'report_csv.c',
  'report_history.c',
  'report_mail.c',
  'report_page.c',
  'sections_hardware.c',
  'sections_jobs.c',
  'svg_chart.c',
  'wording.c',
)
