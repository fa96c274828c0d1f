# A slewing column whose 8 m boom is luffed by a hydraulic cylinder. The tool is the boom's tip.
# The value of `cylinder` is its length from pin to pin.
convention: standard
units: {length: m, angle: deg}
mode: position
links:
  - {name: slew,     type: revolute,  d: 3, alpha: 90}
  - {name: boom,     type: revolute,  a: 8, passive: true}
  - {name: barrel,   type: revolute,  theta: 90, alpha: 90, passive: true, home: 53, parent: slew, origin: {xyz: [0.6, -1.5, 0]}}
  - {name: cylinder, type: prismatic, min: 1.5, max: 3, home: 2.3}
loops:
  - {name: boom_pin, type: point, link: cylinder, to: boom, to_offset: {xyz: [-6, 0, 0]}}
tool: {parent: boom}
