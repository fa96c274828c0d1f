# Universal Robots UR5. Lengths and limits: Universal_Robots_ROS2_Description, config/ur5.
convention: standard
units: {length: m, angle: deg}
links:
  - {name: shoulder_pan,  type: revolute, a: 0,        alpha: 90,  d: 0.089159, theta: 0, min: -360, max: 360, max_speed: 180, home: 0}
  - {name: shoulder_lift, type: revolute, a: -0.425,   alpha: 0,   d: 0,        theta: 0, min: -360, max: 360, max_speed: 180, home: -90}
  - {name: elbow,         type: revolute, a: -0.39225, alpha: 0,   d: 0,        theta: 0, min: -180, max: 180, max_speed: 180, home: 90}
  - {name: wrist_1,       type: revolute, a: 0,        alpha: 90,  d: 0.10915,  theta: 0, min: -360, max: 360, max_speed: 180, home: -90}
  - {name: wrist_2,       type: revolute, a: 0,        alpha: -90, d: 0.09465,  theta: 0, min: -360, max: 360, max_speed: 180, home: 90}
  - {name: wrist_3,       type: revolute, a: 0,        alpha: 0,   d: 0.0823,   theta: 0, min: -360, max: 360, max_speed: 180, home: 0}
