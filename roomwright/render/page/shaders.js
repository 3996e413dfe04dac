// One vertex shader serves all passes. Light comes from the sun's depth map and from one taken straight down.

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 ownNormal;
layout(location = 2) in vec3 ownColour;
uniform mat4 camera;
uniform vec4 pose;
out vec3 point, normal, colour;
void main() {
  float c = cos(radians(pose.w)), s = sin(radians(pose.w));
  mat3 turn = mat3(c, s, 0, -s, c, 0, 0, 0, 1);
  point = turn * position + pose.xyz;
  normal = turn * ownNormal;
  colour = ownColour / 255.0;
  gl_Position = camera * vec4(point, 1);
}`;

const FLAT_SHADER = `#version 300 es
precision highp float;
uniform vec4 tint;
out vec4 pixel;
void main() { pixel = tint; }`;

const LIT_SHADER = `#version 300 es
precision highp float;
uniform highp sampler2DShadow sunDepth;
uniform highp sampler2D skyDepth;
uniform mat4 sun, sky;
uniform vec3 towardsSun, wallNormal;
uniform vec4 tint;
uniform float opacity, radius;
in vec3 point, normal, colour;
out vec4 pixel;
const int TAPS = 16;
void main() {
  vec3 n = normalize(gl_FrontFacing ? normal : -normal);
  // A wall is built of blocks. Lit as one plane, it shows no joints.
  if (wallNormal != vec3(0) && abs(n.z) < 0.5) n = wallNormal;
  float penumbra = max(0.03, radius / 700.0);
  vec3 inSun = (sun * vec4(point + n * 1.5 * penumbra, 1)).xyz * 0.5 + 0.5;
  vec3 inSky = (sky * vec4(point + vec3(n.xy, 0) * 0.24 + n * 0.02, 1)).xyz * 0.5 + 0.5;
  float spin = 6.2832 * fract(52.9829 * fract(dot(gl_FragCoord.xy, vec2(0.06711, 0.00584))));
  float sunlit = 0.0, hidden = 0.0;
  for (int tap = 0; tap < TAPS; tap++) {
    float angle = 2.39996 * float(tap) + spin;
    vec2 spread = sqrt((float(tap) + 0.5) / float(TAPS)) * vec2(cos(angle), sin(angle)) / (2.0 * radius);
    sunlit += texture(sunDepth, vec3(inSun.xy + spread * penumbra, inSun.z));
    float above = (inSky.z - texture(skyDepth, inSky.xy + spread * 0.24).r) * 2.0 * radius;
    hidden += smoothstep(0.02, 0.2, above) / (1.0 + above * above);
  }
  float open = 1.0 - 0.6 * hidden / float(TAPS);
  float light = 0.26 + 0.55 * open * (0.88 + 0.12 * n.z) + 0.3 * max(dot(n, towardsSun), 0.0) * sunlit / float(TAPS);
  pixel = vec4(mix(colour, tint.rgb, tint.a) * pow(light, 1.0 / 2.2), opacity);
}`;
