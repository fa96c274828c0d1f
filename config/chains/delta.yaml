# A delta robot. The tool is the middle of the platform; a positive motor angle lowers its arm.
# Each forearm is a parallelogram: one rod that swings sideways, and a mimic that swings back.
convention: standard
units: {length: m, angle: deg}
mode: position
links:
  - {name: mount1, type: fixed,    a: 0.15,  alpha: -90, theta: 0, parent: base}
  - {name: motor1, type: revolute, a: 0.2,   min: -60, max: 90, home: 15}
  - {name: elbow1, type: revolute, alpha: 90, passive: true, home: 117}
  - {name: swing1, type: revolute, a: 0.45,  passive: true}
  - {name: level1, type: revolute, alpha: -90, mimic: {joint: swing1, multiplier: -1}}
  - {name: wrist1, type: revolute, a: -0.04, alpha: 90, passive: true, home: -132}
  - {name: mount2, type: fixed,    a: 0.15,  alpha: -90, theta: 120, parent: base}
  - {name: motor2, type: revolute, a: 0.2,   min: -60, max: 90, home: 15}
  - {name: elbow2, type: revolute, alpha: 90, passive: true, home: 117}
  - {name: swing2, type: revolute, a: 0.45,  passive: true}
  - {name: level2, type: revolute, alpha: -90, mimic: {joint: swing2, multiplier: -1}}
  - {name: wrist2, type: revolute, a: -0.04, alpha: 90, passive: true, home: -132}
  - {name: mount3, type: fixed,    a: 0.15,  alpha: -90, theta: 240, parent: base}
  - {name: motor3, type: revolute, a: 0.2,   min: -60, max: 90, home: 15}
  - {name: elbow3, type: revolute, alpha: 90, passive: true, home: 117}
  - {name: swing3, type: revolute, a: 0.45,  passive: true}
  - {name: level3, type: revolute, alpha: -90, mimic: {joint: swing3, multiplier: -1}}
  - {name: wrist3, type: revolute, a: -0.04, alpha: 90, passive: true, home: -132}
loops:
  - {name: leg2, type: weld, link: wrist2, offset: {rpy: [0, 0, -120]}, to: wrist1}
  - {name: leg3, type: weld, link: wrist3, offset: {rpy: [0, 0, -240]}, to: wrist1}
tool: {parent: wrist1}
