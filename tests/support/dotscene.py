"""A `.scene` file with something unknown in every element, and a way to find those things in another."""

import re

from lxml import etree

# Every value that begins with `x-` must come back, in the same element.
SCENE = """<scene formatVersion="1.0" upAxis="y" unitsPerMeter="100" unitType="centimeters" author="x-author">
  <nodes layer="x-nodes"><group name="x-group"/>
    <node name="Box" id="1" visibility="x-node">
      <position x="1" y="2" z="3" space="x-position"/><rotation qw="1" qx="0" qy="0" qz="0" order="x-rotation"/>
      <userData>x-node-text</userData>
      <particleSystem name="Smoke" id="7" template="x-smoke"/>
      <entity name="Box" id="2" meshFile="box.mesh" mass="x-entity">
        <vertexBuffer usage="x-buffer"/>
        <userData><![CDATA[x-entity <text>]]></userData>
        <subentities sorted="x-subentities">
          <subentity index="0" materialName="Red" queue="x-subentity"><parameter value="x-parameter"/></subentity>
        </subentities>
      </entity>
    </node>
    <node name="Lamp">
      <userData scope="x-userData"><property name="aim" type="x-vector" data="1 2 3" unit="x-property"/>
        <script file="x-script"/></userData>
      <light name="Bulb" type="spot" group="x-light"><colourDiffuse r="1" g="1" b="1" a="x-alpha"/>
        <lightRange inner="0.2" outer="0.5" falloff="1" soft="x-cone"/><flare size="x-flare"/></light>
    </node>
    <node name="Eye">
      <camera name="Lens" polygonMode="x-camera"><clipping near="1" far="9" auto="x-clipping"/>
        <trackTarget nodeName="x-target"/></camera>
      <animations blend="x-animations"><marker at="x-marker"/><animation name="Idle" length="1" kind="x-keyless"/>
        <animation name="Fly" length="2" enable="true" speed="x-animation"><sound file="x-sound"/>
          <keyframe time="0"/>
          <keyframe time="0.51" ease="x-keyframe"><position x="0.51"/><event name="x-event"/></keyframe>
          <keyframe time="2"><position x="2"/></keyframe>
        </animation></animations>
    </node>
  </nodes>
  <externals><item name="Spawn"><userData>x-spawn</userData></item></externals>
  <environment quality="x-environment"><fog mode="exp" note="x-fog"/>
    <colourAmbient r="0.25" g="0.5" b="0.75" a="x-ambient"/></environment>
  <resourceLocations><resourceLocation name="x-location"/></resourceLocations>
</scene>"""


def marked_values(path):
    """Lists each `x-` value with its attribute, the name of its node, and the tags that lead to it."""
    tree = etree.parse(path)
    return sorted(
        (value, name, element.xpath("string(ancestor-or-self::node[1]/@name)"), tags)
        for element in tree.iter()
        for tags in [re.sub(r"\[\d+\]", "", tree.getpath(element))]
        for name, value in [*element.items(), ("", element.text or "")]
        if value.startswith("x-")
    )


def census(path):
    """Returns the kinds of element and attribute that a file has."""
    return {
        f"{element.tag} {name}".strip() for element in etree.parse(path).iter("*") for name in ("", *element.attrib)
    }


def lost_kinds(before, after):
    """Returns the kinds that are gone, but for the spellings that are written as Ogre's."""
    respelled = ("quaternion", "user_data", "clipping nearPlaneDist", "clipping farPlaneDist")
    return {kind for kind in census(before) - census(after) if not kind.startswith(respelled)}
