<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/tarn/web">
    <file>guide.js</file>
    <file>guide.css</file>
    <file>icon.svg</file>
  </gresource>
</gresources>
