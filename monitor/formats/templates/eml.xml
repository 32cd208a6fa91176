<?xml version="1.0" encoding="UTF-8"?>
{% set dates = events | map(attribute="eventDate") | list %}
{% set latitudes = events | map(attribute="decimalLatitude") | list %}
{% set longitudes = events | map(attribute="decimalLongitude") | list %}
<eml:eml xmlns:eml="https://eml.ecoinformatics.org/eml-2.2.0" packageId="songpost-{{ today }}" system="Songpost" xml:lang="en">
  <dataset>
    <title>Birds heard at {{ sites }}</title>
    <creator><organizationName>To be filled in</organizationName></creator>
    <metadataProvider><organizationName>To be filled in</organizationName></metadataProvider>
    <pubDate>{{ today }}</pubDate>
    <language>en</language>
    <abstract>
      <para>Birds that a model named in the sound from automatic recorders. Each event is one site on one local day. An absence means that the site was listening and that the species was not detected. The species sought are those under taxonomic coverage.</para>
    </abstract>
    <intellectualRights><para>To be filled in</para></intellectualRights>
    <coverage>
      <geographicCoverage>
        <geographicDescription>{{ sites }}</geographicDescription>
        <boundingCoordinates>
          <westBoundingCoordinate>{{ longitudes | min }}</westBoundingCoordinate>
          <eastBoundingCoordinate>{{ longitudes | max }}</eastBoundingCoordinate>
          <northBoundingCoordinate>{{ latitudes | max }}</northBoundingCoordinate>
          <southBoundingCoordinate>{{ latitudes | min }}</southBoundingCoordinate>
        </boundingCoordinates>
      </geographicCoverage>
      <temporalCoverage>
        <rangeOfDates>
          <beginDate><calendarDate>{{ dates | min }}</calendarDate></beginDate>
          <endDate><calendarDate>{{ dates | max }}</calendarDate></endDate>
        </rangeOfDates>
      </temporalCoverage>
      {% if species %}
      <taxonomicCoverage>
        {% for label in species %}
        <taxonomicClassification><taxonRankValue>{{ label.scientific_name }}</taxonRankValue></taxonomicClassification>
        {% endfor %}
      </taxonomicCoverage>
      {% endif %}
    </coverage>
    <contact><organizationName>To be filled in</organizationName></contact>
    <methods>
      <methodStep><description><para>{{ provenance }}</para></description></methodStep>
    </methods>
  </dataset>
</eml:eml>
