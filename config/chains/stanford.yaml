# The Stanford arm. Table and limits: roboticstoolbox-python, after Stanford AIM-177.
convention: standard
units: {length: m, angle: deg}
links:
  - {name: waist,      type: revolute,  a: 0,      alpha: -90, d: 0.412, theta: 0,   home: 0,   min: -170,   max: 170}
  - {name: shoulder,   type: revolute,  a: 0,      alpha: 90,  d: 0.154, theta: 0,   home: 60,  min: -170,   max: 170}
  - {name: boom,       type: prismatic, a: 0.0203, alpha: 0,   d: 0,     theta: -90, home: 0.7, min: 0.3048, max: 1.27}
  - {name: wrist_roll, type: revolute,  a: 0,      alpha: -90, d: 0,     theta: 0,   home: 0,   min: -170,   max: 170}
  - {name: wrist_bend, type: revolute,  a: 0,      alpha: 90,  d: 0,     theta: 0,   home: 45,  min: -90,    max: 90}
  - {name: flange,     type: revolute,  a: 0,      alpha: 0,   d: 0,     theta: 0,   home: 0,   min: -170,   max: 170}
