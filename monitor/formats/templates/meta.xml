<?xml version="1.0" encoding="UTF-8"?>
<archive xmlns="http://rs.tdwg.org/dwc/text/" metadata="eml.xml">
  {% for element, kind, key, terms in (
    ("core", "Event", "id", event_terms), ("extension", "Occurrence", "coreid", occurrence_terms)
  ) %}
  <{{ element }} rowType="http://rs.tdwg.org/dwc/terms/{{ kind }}" encoding="UTF-8" fieldsTerminatedBy="," fieldsEnclosedBy="&quot;" linesTerminatedBy="\n" ignoreHeaderLines="1">
    <files><location>{{ kind | lower }}.csv</location></files>
    <{{ key }} index="0"/>
    {% for term in terms %}
    <field index="{{ loop.index0 }}" term="http://rs.tdwg.org/dwc/terms/{{ term }}"/>
    {% endfor %}
  </{{ element }}>
  {% endfor %}
</archive>
