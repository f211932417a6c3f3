<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/tarn/web">
    <file>app.js</file>
    <file>app.css</file>
    <file>plot.js</file>
    <file>terminal.js</file>
    <file>terminal.css</file>
  </gresource>
</gresources>
