# A knuckle-boom ship crane: a slewing column, a 4.5 m boom and a 3.5 m jib, each moved by a
# cylinder. Three driven joints place the jib's tip. A cylinder's value is its length.
convention: standard
units: {length: m, angle: deg}
mode: position
links:
  - {name: slew,          type: revolute,  d: 2.5, alpha: 90, min: -270, max: 270, max_speed: 30}
  - {name: boom,          type: revolute,  a: 4.5, passive: true, home: 45}
  - {name: jib,           type: revolute,  a: 3.5, passive: true, home: -70}
  - {name: boom_barrel,   type: revolute,  theta: 90, alpha: 90, passive: true, home: 78,  parent: slew, origin: {xyz: [0.6, -1.4, 0]}}
  - {name: boom_cylinder, type: prismatic, min: 1.75, max: 2.98, max_speed: 0.4, home: 2.55}
  - {name: jib_barrel,    type: revolute,  theta: 90, alpha: 90, passive: true, home: -17, parent: boom, origin: {xyz: [-2, -0.35, 0]}}
  - {name: jib_cylinder,  type: prismatic, min: 1.55, max: 2.85, max_speed: 0.4, home: 2.2}
loops:
  - {name: boom_pin, type: point, link: boom_cylinder, to: boom, to_offset: {xyz: [-2.9, 0, 0]}}
  - {name: jib_pin,  type: point, link: jib_cylinder,  to: jib,  to_offset: {xyz: [-2.5, -0.2, 0]}}
tool: {parent: jib}
