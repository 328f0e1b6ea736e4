cat >packages/contract/src/login.ts <<'EOF'
export const loginPath = "/api/login";

export interface LoginRequest {
  email: string;
  password: string;
}

export interface LoginReply {
  token: string;
}
EOF
printf '\nexport * from "./login.js";\n' >>packages/contract/src/index.ts
echo 'POST /api/login takes a LoginRequest. It answers with a LoginReply, or with 401 and a Problem.'
