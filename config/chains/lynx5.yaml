# Lynxmotion five-joint hobby arm. Lengths and limits come from university course code, not the maker.
convention: standard
units: {length: m, angle: rad}
links:
  - {name: waist,       type: revolute, a: 0,        alpha: -pi/2, d: 0.0762, theta: 0,     home: 0,   min: -1.4, max: 1.4}
  - {name: shoulder,    type: revolute, a: 0.14605,  alpha: 0,     d: 0,      theta: -pi/2, home: 0.2, min: -1.2, max: 1.4}
  - {name: elbow,       type: revolute, a: 0.187325, alpha: 0,     d: 0,      theta: pi/2,  home: 0.2, min: -1.8, max: 1.7}
  - {name: wrist_pitch, type: revolute, a: 0,        alpha: -pi/2, d: 0,      theta: -pi/2, home: 0.5, min: -1.9, max: 1.7}
  - {name: wrist_roll,  type: revolute, a: 0,        alpha: 0,     d: 0.068,  theta: 0,     home: 0,   min: -2,   max: 1.5}
