# A planar parallel arm: two motors 0.2 m apart carry one tip, on the +Y side.
convention: standard
units: {length: m, angle: deg}
mode: position
links:
  - {name: left_motor,  type: revolute, a: 0.2,  home: 110}
  - {name: left_elbow,  type: revolute, a: 0.35, home: -49, passive: true}
  - {name: right_motor, type: revolute, a: 0.2,  home: 70,  parent: base, origin: {xyz: [0.2, 0, 0]}}
  - {name: right_elbow, type: revolute, a: 0.35, home: 49,  passive: true}
loops:
  - {name: tip, type: hinge, link: left_elbow, to: right_elbow}
tool: {parent: left_elbow}
