# An app for the tests. It answers with the request's headers, and sets the cookies that the query spells.
version: 1
title: Mirror
fields: {word: {label: A word, default: plain}}
port: 7000
run: |
  [ "$word" != fail ] || { echo "It cannot start."; exit 3; }
  exec /usr/bin/python3 -c '
  import http.server, os, urllib.parse
  class Mirror(http.server.BaseHTTPRequestHandler):
      def do_GET(self):
          self.send_response(200)
          self.send_header("Content-Type", "text/plain")
          for name, value in urllib.parse.parse_qsl(self.path.partition("?")[2]):
              self.send_header(name, value)
          self.end_headers()
          self.wfile.write("{} {}\n{}".format(os.environ["SLURM_JOB_USER"], os.environ["word"], self.headers).encode())
  http.server.ThreadingHTTPServer(("127.0.0.1", 7000), Mirror).serve_forever()'
