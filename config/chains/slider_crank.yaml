# A crank and rod in the XY plane, driving a slider along y = 10 mm. The tool is the slider.
convention: standard
units: {length: m, angle: deg}
mode: position
links:
  - {name: crank,  type: revolute,  a: 0.05}
  - {name: rod,    type: revolute,  a: 0.2, passive: true}
  - {name: slider, type: prismatic, passive: true, home: 0.25, parent: base, origin: {xyz: [0, 0.01, 0], rpy: [0, 90, 0]}}
loops:
  - {name: wrist_pin, type: point, link: rod, to: slider}
