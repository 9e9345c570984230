// The dialogs that create objects and that edit or delete one.

export { openCreator } from "./creator.js";
export { openObject } from "./object.js";
