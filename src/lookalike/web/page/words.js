// Numbers as people read them.

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const dimensions = ({ width, height }) => `${width} × ${height}`;

export function bytes(size) {
  if (size < 1e3) return count(size, "byte");
  if (size < 1e6) return `${Math.round(size / 1e3)} KB`;
  return size < 1e9 ? `${+(size / 1e6).toFixed(1)} MB` : `${+(size / 1e9).toFixed(1)} GB`;
}

/** Where in its file an image is: "1:05" in a video, "Page 3" in any other that has several. */
export function momentOf({ time, frame }) {
  if (time == null) return frame == null ? "" : `Page ${frame + 1}`;
  const [hours, minutes, seconds] = [time / 3600, (time / 60) % 60, time % 60].map(Math.floor);
  const padded = (value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(seconds)}`;
}
