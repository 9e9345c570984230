export const extenders = () => null;
