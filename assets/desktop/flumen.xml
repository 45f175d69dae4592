<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-flumen">
    <comment>Flumen package</comment>
    <sub-class-of type="text/plain"/>
    <icon name="flumen"/>
    <glob pattern="*.flumen"/>
  </mime-type>
</mime-info>
