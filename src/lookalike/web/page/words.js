// Numbers as people read them.

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const dimensions = ({ width, height }) => `${width} × ${height}`;

export function bytes(size) {
  if (size < 1e3) return count(size, "byte");
  return size < 1e6 ? `${Math.round(size / 1e3)} KB` : `${+(size / 1e6).toFixed(1)} MB`;
}
