# Adept Cobra 600, a SCARA. Table and limits: roboticstoolbox-python.
convention: standard
units: {length: m, angle: deg}
links:
  - {name: shoulder, type: revolute,  a: 0.325, alpha: 0,   d: 0.387, theta: 0, home: -20, min: -50, max: 50}
  - {name: elbow,    type: revolute,  a: 0.275, alpha: 180, d: 0,     theta: 0, home: 60,  min: -88, max: 88}
  - {name: quill,    type: prismatic, a: 0,     alpha: 0,   d: 0,     theta: 0, home: 0.1, min: 0,   max: 0.21}
  - {name: wrist,    type: revolute,  a: 0,     alpha: 0,   d: 0,     theta: 0, home: 0}
