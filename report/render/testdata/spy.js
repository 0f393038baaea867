// Runs before a page under test, and notes what is on its canvas: each rectangle, and the label painted over it.

/** @type {{x: number, y: number, width: number, fill: string, label: string}[]} */
var painted = [];
{
  const pen = CanvasRenderingContext2D.prototype, { fillRect, fillText, scale } = pen;
  // The page scales once at the start of each painting.
  pen.scale = function (x, y) {
    painted = [];
    scale.call(this, x, y);
  };
  pen.fillRect = function (x, y, width, height) {
    painted.push({ x, y: y + this.getTransform().f / devicePixelRatio, width, fill: String(this.fillStyle), label: "" });
    fillRect.call(this, x, y, width, height);
  };
  pen.fillText = function (text, x, y, width) {
    painted[painted.length - 1].label = text;
    fillText.call(this, text, x, y, width);
  };
}
