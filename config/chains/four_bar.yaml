# A crank-rocker in the XY plane. The tool is the pin between coupler and rocker.
convention: standard
units: {length: m, angle: deg}
mode: position
links:
  - {name: crank,   type: revolute, a: 0.1}
  - {name: coupler, type: revolute, a: 0.35, passive: true, home: 54}
  - {name: rocker,  type: revolute, a: 0.3,  passive: true, home: 109, parent: base, origin: {xyz: [0.4, 0, 0]}}
loops:
  - {name: pin, type: hinge, link: coupler, to: rocker}
tool: {parent: coupler}
